/* Decides what enters the stream and when it starts afresh: batches, key packets, thinning, gaps
 * and the flight recorder. */
#include "target/link/sender.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/sparse.h"
#include "target/link/changes.h"
#include "target/link/code_tracking.h"
#include "target/link/encoder.h"
#include "target/link/flight_recorder.h"
#include "target/link/message_log.h"
#include "target/link/retransmit.h"
#include "target/link/thinning.h"
#include "target/link/transport.h"
#include "target/link/unknown_weight.h"
#include "target/link/user_chain.h"
#include "target/native_cpu.h"
#include "target/records.h"
#include "target/say.h"

enum {
    BATCH_MS = 500,
    /* The desk makes rules from what it is sent. So a batch with a sample that lacks one is small
     * and goes soon, until no rule has come for HURRY_MS. */
    HURRIED_BATCH_BYTES = 1024,
    HURRIED_BATCH_MS = 40,
    HURRY_MS = 2000,
    /* Packets from one key to the next. Damage costs a segment only where nothing is resent. */
    SEGMENT_FLAT = 12,
    SEGMENT_STACKS = 64,
    SEGMENT_ACKNOWLEDGED = 4096,
    SEGMENT_MS = 10000,
    /* Rounding times spares a packet in this many samples. A segment is shorter by as much, so that
     * damage costs no more of them. */
    ROUNDED_SAMPLES_FOR_A_PACKET = 192,
    /* What is repeated against damage takes at most this fraction of a one-way link. */
    REPEAT_SHARE = 12,
    REPEAT_SHARE_AFTER_CHANGES = 6, /* Damage to those leaves their processes without names. */
    /* As the retransmit queue fills to these many packets, ever more is left out. */
    PRESSURE_BEHIND = 48,
    PRESSURE_THIN = 256,
    PRESSURE_STEP = 12,                                  /* Each step halves the samples. */
    PRESSURE_NO_GAP = PRESSURE_THIN + 8 * PRESSURE_STEP, /* Tasks aren't described afresh. */
    PRESSURE_NAMES_FIRST = 400, /* No samples, while a flight recorder lets its names through. */
    PRESSURE_NO_METADATA = 424,
    PRESSURE_NO_SAMPLES = 448,
    PRESSURE_NO_RECORDS = 480,
    /* Less than this fraction of the samples, thinned at the very end, changes no share. */
    THINNED_TAIL_SHARE = 100,
};

SPARSE struct encoder encoder;

static void (*short_copy)(const struct sample_layout *, const struct sample_parts *);
static void (*before_sample)(uint32_t process, uint64_t time);
static struct thinning thinnings[STREAM_EVENTS_MAX];
static uint64_t committed_counts[STREAM_COUNTS];
static uint64_t batch_since, key_since;
static uint32_t own_process, key_at, samples_at_key, facts_at, metadata_at, records_size;
static bool key_due, facts_due, gap_due, has_changed, after_drop;
static bool mappings_lost; /* Mapping records were dropped, so samples could get wrong names. */

/* How many packets are queued. The flight recorder's larger queue counts from below zero. */
static int pressure(void)
{
    return (int)(retransmit.filling - retransmit.oldest - flight_recorder.packets);
}

struct counts_message encoder_counts(void)
{
    struct counts_message message = {0};

    memcpy(message.counts, encoder.counts, sizeof message.counts);
    message.counts[COUNT_SAMPLES] -= encoder.counts[COUNT_OVERWRITTEN];
    /* The flight recorder doesn't know how many other records it has let go. */
    if (encoder_is_holding())
        message.counts[COUNT_OTHERS] = 0;
    return message;
}

static void put_counts(void)
{
    const struct counts_message message = encoder_counts();
    uint8_t fields[COUNTS_MESSAGE_MAX];

    codec_put_message(&encoder.packer.codec, MESSAGE_COUNTS, fields,
                      (size_t)(counts_message_put(fields, &message) - fields), "", 0);
}

static void put_changes(bool incomplete)
{
    uint8_t fields[CHANGES_MESSAGE_MAX];

    codec_put_message(&encoder.packer.codec, MESSAGE_CHANGES, fields,
                      (size_t)(changes_end_epoch(fields, incomplete) - fields), "", 0);
}

static void start_segment(void)
{
    uint32_t unrepeated = (retransmit.filling - facts_at) * PACKET_PAYLOAD_MAX;

    retransmit_mark_key();
    packer_restart(&encoder.packer);
    key_at = retransmit.filling;
    key_since = batch_since;
    samples_at_key = (uint32_t)encoder.counts[COUNT_SAMPLES];
    /* The flight recorder knows only at a dump how many samples are left. */
    if (!encoder_is_holding())
        put_counts();
    else
        flight_recorder.segments++;
    put_changes(mappings_lost);
    if (facts_due || encoder_is_holding() || unrepeated > REPEAT_SHARE * message_log.facts_size) {
        codec_put_message(&encoder.packer.codec, MESSAGE_FACTS, message_log.bytes,
                          message_log.facts_size, "", 0);
        facts_at = retransmit.filling;
    }
    key_due = facts_due = false;
}

static void before_item(void)
{
    if (!packer_is_empty(&encoder.packer))
        return;
    batch_since = clock_ms();
    if (key_due)
        start_segment();
}

/* While packets wait for the link, a longer batch costs no time and packs better. */
static bool link_awaits_batch(void)
{
    return !encoder_is_holding() && retransmit.unsent == retransmit.released;
}

static bool is_batch_hurried(void)
{
    if (!HAS_REQUESTS || !encoder.packer.codec.wants_rules || !transport.heard)
        return false;
    if (!encoder.hurried_since)
        encoder.hurried_since = batch_since;
    return batch_since < encoder.hurried_since + HURRY_MS;
}

static void after_item(void)
{
    if (packer_is_full(&encoder.packer) ||
        (is_batch_hurried() && link_awaits_batch() &&
         packer_coded_size(&encoder.packer) >= HURRIED_BATCH_BYTES))
        encoder_commit();
}

void encoder_message(enum message_type type, const void *fields, size_t fields_size,
                     const void *tail, size_t tail_size)
{
    before_item();
    codec_put_message(&encoder.packer.codec, type, fields, fields_size, tail, tail_size);
    after_item();
}

static void end_epoch(bool incomplete)
{
    before_item();
    put_changes(incomplete);
    after_item();
}

static void lose_mappings(void)
{
    encoder.counts[COUNT_GAPS] += !mappings_lost;
    mappings_lost = gap_due = true;
}

static void drop_batch(void)
{
    encoder.counts[COUNT_DROPPED] +=
        encoder.counts[COUNT_SAMPLES] - committed_counts[COUNT_SAMPLES];
    encoder.counts[COUNT_SAMPLES] = committed_counts[COUNT_SAMPLES];
    encoder.counts[COUNT_OTHERS] = committed_counts[COUNT_OTHERS];
    key_due = facts_due = true;
    lose_mappings();
}

/* Whether enough has been sent since the last description of all tasks for another to take only its
 * share of the link. At most a quarter of a mapping record travels. */
static bool can_afford_repeat(void)
{
    uint32_t sent = (retransmit.filling - metadata_at) * PACKET_PAYLOAD_MAX;

    has_changed |= changes_take_news();
    return sent > (has_changed ? REPEAT_SHARE_AFTER_CHANGES * (records_size / 4 + 64)
                               : REPEAT_SHARE * (records_size / 4 + 1024));
}

static void plan_next_segment(void)
{
    uint32_t packets = retransmit.filling - key_at;

    if (encoder_is_holding()) {
        /* sender_take_gap() starts it, so that it opens with the mappings. */
        gap_due |= flight_recorder_segment_is_full(packets, batch_since - key_since, records_size);
    } else if (transport.heard) {
        key_due |= packets >= SEGMENT_ACKNOWLEDGED;
    } else {
        if (encoder.packer.codec.rounds_times)
            packets += ((uint32_t)encoder.counts[COUNT_SAMPLES] - samples_at_key) /
                       ROUNDED_SAMPLES_FOR_A_PACKET;
        key_due |= packets >= (encoder.stacks ? SEGMENT_STACKS : SEGMENT_FLAT) ||
                   batch_since > key_since + SEGMENT_MS;
        gap_due |= key_due && transport.channel.address.kind != LINK_FILE && can_afford_repeat();
    }
}

void encoder_commit(void)
{
    if (packer_is_empty(&encoder.packer))
        return;
    if (!encoder_is_holding() &&
        memcmp(encoder.counts + COUNT_KERNEL, committed_counts + COUNT_KERNEL,
               (STREAM_COUNTS - COUNT_KERNEL) * sizeof(uint64_t)) != 0)
        put_counts();
    packer_flush(&encoder.packer);

    bool fits = retransmit_commit((uint32_t)encoder.counts[COUNT_SAMPLES]);

    unknown_weight_end_batch(!fits);
    if (fits)
        plan_next_segment();
    else
        drop_batch();
    memcpy(committed_counts, encoder.counts, sizeof committed_counts);
    if (!encoder_is_holding() || flight_recorder_lets_through())
        retransmit.released = retransmit.committed;
    else
        encoder.counts[COUNT_OVERWRITTEN] +=
            retransmit_forget_segment(flight_recorder_packets_to_keep(pressure()));
    if (encoder.started)
        transport_service();
}

bool sender_open(const struct sender_options *options)
{
    encoder.mode = options->held_bytes ? ENCODER_HOLDING : ENCODER_STREAMING;
    encoder.stacks = options->stacks;
    encoder.packer.codec.big_endian = NATIVE_BIG_ENDIAN;
    encoder.packer.codec.used_predictor_table = options->stacks;
    flight_recorder.packets = options->held_bytes / PACKET_PAYLOAD_MAX;
    key_due = true;
    own_process = (uint32_t)getpid();
    if (!retransmit_init(RETRANSMIT_PACKETS + flight_recorder.packets))
        return say("no memory for the link's buffer");
    packer_init(&encoder.packer, &encoder.code, retransmit_append);
    return transport_open(options);
}

bool sender_writes_file(void)
{
    return transport.channel.address.kind == LINK_FILE;
}

bool sender_owns_stdout(void)
{
    enum link_kind kind = transport.channel.address.kind;

    return (kind == LINK_PIPE || kind == LINK_STDIO) && !isatty(STDOUT_FILENO);
}

bool sender_owns_stdin(void)
{
    struct stat input, link;

    return transport.channel.address.kind == LINK_STDIO ||
           (transport.channel.is_terminal && fstat(STDIN_FILENO, &input) == 0 &&
            fstat(transport.channel.in, &link) == 0 &&
            (input.st_rdev == link.st_rdev || tcgetsid(transport.channel.in) >= 0));
}

void sender_start(void)
{
    if (transport.channel.address.kind == LINK_FILE && !channel_begin_file(&transport.channel))
        say("%s: other users can read it, and chmod fails: %m", transport.channel.address.text);
    message_log.facts_size = message_log.size;
    encoder.started = true;
    encoder_commit();
    key_due = facts_due = true;
    before_item();
    if (!encoder_is_holding())
        encoder_commit();
}

void sender_show_short_copies(void (*inspect)(const struct sample_layout *layout,
                                              const struct sample_parts *parts))
{
    short_copy = inspect;
}

void sender_call_before_samples(void (*prepare)(uint32_t process, uint64_t time))
{
    before_sample = prepare;
}

bool sender_is_behind(void)
{
    /* Those that were sent are only kept for a desk that may start late. */
    int kept = transport.heard ? 0 : (int)(retransmit.unsent - retransmit.oldest);

    return pressure() - kept >= PRESSURE_BEHIND;
}

unsigned sender_thinning_level(void)
{
    int excess = pressure() - PRESSURE_THIN;

    return excess < 0 ? 0 : 1 + (unsigned)excess / PRESSURE_STEP;
}

bool sender_takes_samples(void)
{
    return !mappings_lost && pressure() < (flight_recorder_lets_through() ? PRESSURE_NAMES_FIRST
                                                                          : PRESSURE_NO_SAMPLES);
}

void sender_count_thinned(int samples)
{
    encoder.counts[COUNT_THINNED] += (uint64_t)samples;
    encoder.thinned_waits |= sender_thinning_level() > 0;
}

void sender_count_dropped(unsigned samples)
{
    encoder.counts[COUNT_DROPPED] += samples;
}

bool sender_needs_vdso(void)
{
    /* The flight recorder repeats it only if it came early enough to fit the message log. */
    return encoder.needs_vdso || flight_recorder_is_on();
}

/* Only for the sample that was coded last, whose mappings the codec still has. */
static bool may_be_in_vdso(const struct sample_parts *parts)
{
    return (parts->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
           !process_code_is_in_file(&encoder.packer.codec.history.addresses.code,
                                    parts->words[WORD_IP]);
}

static void put_parts(unsigned event, struct sample_parts *parts)
{
    before_item();
    codec_put_sample(&encoder.packer.codec, event, parts);
    encoder.needs_vdso = encoder.needs_vdso || may_be_in_vdso(parts);
    unknown_weight_add_to_batch(event, parts->words[WORD_PERIOD]);
    encoder.counts[COUNT_SAMPLES]++;
}

static void put_unknown_weight(unsigned event)
{
    struct sample_parts parts;

    if (unknown_weight_take(event, &parts))
        put_parts(event, &parts);
}

/* Thinned samples give their weight to the next that is sent. After samples were dropped, that one
 * may be of quite another phase, so the weight becomes unknown instead. */
static void give_up_thinned(unsigned event)
{
    unknown_weight_add(event, thinnings[event].carried);

    uint32_t given_up = thinning_forget(&thinnings[event]);

    encoder.counts[COUNT_THINNED] -= given_up;
    encoder.counts[COUNT_DROPPED] += given_up;
}

void sender_flush_weights(void)
{
    uint64_t taken = encoder.counts[COUNT_SAMPLES] + encoder.counts[COUNT_THINNED];

    for (unsigned event = 0; event < encoder.packer.codec.event_count; event++) {
        if (thinnings[event].passed > taken / THINNED_TAIL_SHARE)
            give_up_thinned(event);
        if (pressure() < PRESSURE_NO_RECORDS)
            put_unknown_weight(event);
        after_item();
    }
}

/* Returns false. */
static bool drop_sample(unsigned event, const struct sample_parts *parts)
{
    give_up_thinned(event);
    unknown_weight_add(event, parts->words[WORD_PERIOD]);
    encoder.counts[COUNT_DROPPED]++;
    after_drop = true;
    return false;
}

bool sender_sample(const struct perf_event_header *record, unsigned event, uint64_t period,
                   bool may_thin)
{
    const struct sample_start *start = (const void *)record;
    struct codec *codec = &encoder.packer.codec;
    struct sample_parts parts;
    bool known = sample_split(&codec->layouts[event], (const uint8_t *)record, record->size,
                              NATIVE_BIG_ENDIAN, &parts);

    if (period)
        parts.words[WORD_PERIOD] = period;
    unknown_weight_note(event, &parts);
    if (!sender_takes_samples() || (!known && codec->layouts[event].lean))
        return drop_sample(event, &parts);
    /* The desk learns just where the hole is, before a sample that it might pair with an older. */
    if (after_drop && !may_thin && !encoder_is_holding()) {
        before_item();
        put_counts();
        after_drop = false;
    }
    if (known && may_thin &&
        !thinning_keeps(&thinnings[event], 1U << sender_thinning_level(),
                        &parts.words[WORD_PERIOD])) {
        encoder.counts[COUNT_THINNED]++;
        return false;
    }
    if (before_sample)
        before_sample(start->process, start->time);
    if (mappings_lost)
        return drop_sample(event, &parts);
    /* Coding our own stack would bring more samples of us, and on a slow core without end. */
    if (codec->layouts[event].lean && start->process == own_process)
        parts.abi = parts.stack_room = parts.stack.size = 0;
    if (known && parts.stack.size < parts.stack_room && short_copy)
        short_copy(&codec->layouts[event], &parts);
    if (native_cpu.chain_pointer && known && codec->layouts[event].lean)
        user_chain_trim(&codec->layouts[event], &encoder.code.filter, &parts);
    /* The kernel may have left the record unaligned; see ring.c. */
    parts.stack_room = (parts.stack_room + 7) & ~7U;
    put_unknown_weight(event);
    after_item();
    if (known) {
        put_parts(event, &parts);
    } else {
        before_item();
        codec_put_record(codec, record, record->size, offsetof(struct sample_start, time));
        encoder.needs_vdso = true;
        encoder.counts[COUNT_SAMPLES]++;
    }
    after_item();
    return true;
}

bool sender_repeat(const struct perf_event_header *record, unsigned time_at)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;

    encoder.has_repeats = true;
    if (!sender_takes_samples()) {
        encoder.counts[COUNT_DROPPED]++;
        return false;
    }
    before_item();
    codec_put_repeat(&encoder.packer.codec, record, record->size, time_at);
    encoder.counts[is_sample ? COUNT_SAMPLES : COUNT_OTHERS]++;
    after_item();
    return true;
}

static void code_record(const struct perf_event_header *record, uint32_t file)
{
    struct codec *codec = &encoder.packer.codec;
    unsigned time_at = record->size - record_time_from_end(encoder.first_event);

    if (!HAS_TEMPLATES)
        codec_put_record(codec, record, record->size, time_at);
    else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        codec_put_repeat(codec, record, record->size, time_at);
    else
        codec_put_task_record(codec, record, record->size, time_at, file);
}

static bool put_record(const struct perf_event_header *record)
{
    uint32_t file = code_tracking_note(&encoder.code, record);
    bool is_vital = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
                    record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK;

    /* A child would inherit mappings that the desk doesn't yet know to be wrong. */
    if (mappings_lost && is_vital)
        return false;
    if (pressure() >= PRESSURE_NO_RECORDS) {
        if (is_vital) {
            end_epoch(false);
            lose_mappings();
        }
        return false;
    }
    before_item();
    code_record(record, file);
    encoder.counts[COUNT_OTHERS]++;
    after_item();
    return true;
}

bool sender_record(const struct perf_event_header *record, int event)
{
    if (event != NOT_A_SAMPLE)
        return sender_sample(record, (unsigned)event, 0, true);
    if (record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_COMM)
        records_size += record->size;
    return put_record(record);
}

void sender_change(const struct perf_event_header *record)
{
    put_record(record);
    changes_note(record);
}

void sender_modules_changed(void)
{
    changes_note_modules();
}

void sender_gap(void)
{
    encoder.counts[COUNT_GAPS]++;
    code_maps_clear(&encoder.code.maps);
    before_item();
    changes_note_unknown();
    end_epoch(true);
}

bool sender_take_forgotten(uint32_t process)
{
    return code_maps_take_forgotten(&encoder.code.maps, process);
}

bool sender_has_room(void)
{
    return pressure() < PRESSURE_NO_METADATA;
}

void sender_count_lost(struct lost_count *count, uint64_t samples, bool exact)
{
    static unsigned lower_bounds;

    encoder.counts[COUNT_KERNEL] -= count->samples;
    lower_bounds -= count->is_lower_bound;
    *count = (struct lost_count){samples, !exact};
    encoder.counts[COUNT_KERNEL] += count->samples;
    lower_bounds += count->is_lower_bound;
    encoder.counts[COUNT_INEXACT] = lower_bounds > 0;
}

/* Starts a segment, and lets go of older ones until the pressure is below `wanted`. */
static void forget_segments(int wanted)
{
    uint32_t oldest;

    key_due = true;
    before_item();
    encoder_commit();
    do {
        oldest = retransmit.oldest;
        if (pressure() >= wanted)
            encoder.counts[COUNT_OVERWRITTEN] += retransmit_forget_segment(0);
    } while (retransmit.oldest != oldest);
}

bool sender_take_gap(void)
{
    bool is_full = pressure() >= PRESSURE_NO_GAP;
    /* The flight recorder has filled up behind a dump. With that gone, nothing else makes room. */
    bool is_stuck = is_full && encoder_is_holding() && !flight_recorder.awaits_names &&
                    retransmit.oldest == retransmit.released;

    /* A new segment would let go of the one that the dump is for. */
    if (HAS_FLIGHT_RECORDER && flight_recorder.dump_is_near && !flight_recorder.awaits_names)
        return false;
    if (!is_stuck && (is_full || !gap_due))
        return false;
    encoder_commit();
    if (is_stuck)
        forget_segments(PRESSURE_THIN);
    else
        key_due |= encoder_is_holding();
    metadata_at = retransmit.filling;
    records_size = 0;
    gap_due = has_changed = false;
    if (mappings_lost) {
        mappings_lost = false;
        end_epoch(true);
    }
    return true;
}

bool sender_should_stop(void)
{
    return transport.gone || transport.flags & ACK_STOP;
}

int sender_poll(struct pollfd fds[SENDER_POLL_FDS])
{
    _Static_assert((int)SENDER_POLL_FDS == CHANNEL_POLL_FDS, "the channel's are all there are");
    return transport_poll(fds);
}

static bool is_batch_due(void)
{
    return clock_ms() >= batch_since + (is_batch_hurried() ? HURRIED_BATCH_MS : BATCH_MS);
}

static void serve_flight_recorder(void)
{
    /* It can forget nothing while a dump is kept for a desk that may never answer. */
    if (!transport.heard && retransmit.unsent == retransmit.released && pressure() > 0)
        retransmit_assume_delivered(0);
    /* The names need room, and what it holds would go with them anyway. */
    if (flight_recorder.awaits_names && !sender_has_room()) {
        flight_recorder.lets_through = true;
        retransmit.released = retransmit.committed;
    }
}

void sender_service(void)
{
    static bool key_asked;

    transport_service();
    if (encoder_is_holding())
        serve_flight_recorder();
    if (transport.flags & ACK_NEED_KEY && !key_asked && !encoder_is_holding()) {
        encoder_commit();
        key_due = facts_due = gap_due = true;
    }
    key_asked = transport.flags & ACK_NEED_KEY;
    if (link_awaits_batch() && is_batch_due())
        encoder_commit();
}

void sender_forget_held(void)
{
    encoder_commit();
    transport_reset_interrupts();
    while (transport_is_busy() && transport_wait())
        ;
    if (!transport.heard)
        retransmit_assume_delivered(0);
    forget_segments(INT_MIN);
}

void sender_dump(void)
{
    flight_recorder.dump_is_near = flight_recorder.lets_through = false;
    if (!encoder_is_holding())
        return;
    encoder_commit();
    /* Released first, so that making room for the messages forgets nothing. */
    retransmit.released = retransmit.committed;
    encoder.mode = ENCODER_DUMPING;
    for (size_t at = message_log.facts_size; at < message_log.size; at = message_log_next(at))
        encoder_message(message_log.bytes[at], message_log.bytes + at + MESSAGE_LOG_HEAD,
                        message_log_body_size(at), "", 0);
    encoder.counts[COUNT_OTHERS] = 0;
    before_item();
    put_counts();
    encoder_commit();
    /* The next dump must stand alone, so it opens with a key packet and the mappings. */
    encoder.mode = ENCODER_HOLDING;
    key_due = gap_due = true;
}
