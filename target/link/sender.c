/* Decides what enters the stream and when it starts afresh: batches, key packets, gaps and the
 * flight recorder's dumps. */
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
#include "target/link/transport.h"
#include "target/link/unknown_weight.h"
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
};

SPARSE struct encoder encoder;

static uint64_t committed_counts[STREAM_COUNTS];
static uint64_t batch_since, key_since;
static uint32_t key_at, samples_at_key, facts_at, metadata_at, records_size;
static bool key_due, facts_due, gap_due, has_changed;

int encoder_pressure(void)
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

void encoder_put_counts(void)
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
        encoder_put_counts();
    else
        flight_recorder.segments++;
    put_changes(encoder.mappings_lost);
    if (facts_due || encoder_is_holding() || unrepeated > REPEAT_SHARE * message_log.facts_size) {
        codec_put_message(&encoder.packer.codec, MESSAGE_FACTS, message_log.bytes,
                          message_log.facts_size, "", 0);
        facts_at = retransmit.filling;
    }
    key_due = facts_due = false;
}

void encoder_begin_item(void)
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

void encoder_end_item(void)
{
    if (packer_is_full(&encoder.packer) ||
        (is_batch_hurried() && link_awaits_batch() &&
         packer_coded_size(&encoder.packer) >= HURRIED_BATCH_BYTES))
        encoder_commit();
}

void encoder_message(enum message_type type, const void *fields, size_t fields_size,
                     const void *tail, size_t tail_size)
{
    encoder_begin_item();
    codec_put_message(&encoder.packer.codec, type, fields, fields_size, tail, tail_size);
    encoder_end_item();
}

static void end_epoch(bool incomplete)
{
    encoder_begin_item();
    put_changes(incomplete);
    encoder_end_item();
}

static void lose_mappings(void)
{
    encoder.counts[COUNT_GAPS] += !encoder.mappings_lost;
    encoder.mappings_lost = gap_due = true;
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
        encoder_put_counts();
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
            retransmit_forget_segment(flight_recorder_packets_to_keep(encoder_pressure()));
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
    encoder.own_process = (uint32_t)getpid();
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
    encoder_begin_item();
    if (!encoder_is_holding())
        encoder_commit();
}

bool sender_is_behind(void)
{
    /* Those that were sent are only kept for a desk that may start late. */
    int kept = transport.heard ? 0 : (int)(retransmit.unsent - retransmit.oldest);

    return encoder_pressure() - kept >= PRESSURE_BEHIND;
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
    if (encoder.mappings_lost && is_vital)
        return false;
    if (encoder_pressure() >= PRESSURE_NO_RECORDS) {
        if (is_vital) {
            end_epoch(false);
            lose_mappings();
        }
        return false;
    }
    encoder_begin_item();
    code_record(record, file);
    encoder.counts[COUNT_OTHERS]++;
    encoder_end_item();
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
    encoder_begin_item();
    changes_note_unknown();
    end_epoch(true);
}

bool sender_take_forgotten(uint32_t process)
{
    return code_maps_take_forgotten(&encoder.code.maps, process);
}

bool sender_has_room(void)
{
    return encoder_pressure() < PRESSURE_NO_METADATA;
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
    encoder_begin_item();
    encoder_commit();
    do {
        oldest = retransmit.oldest;
        if (encoder_pressure() >= wanted)
            encoder.counts[COUNT_OVERWRITTEN] += retransmit_forget_segment(0);
    } while (retransmit.oldest != oldest);
}

bool sender_take_gap(void)
{
    bool is_full = encoder_pressure() >= PRESSURE_NO_GAP;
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
    if (encoder.mappings_lost) {
        encoder.mappings_lost = false;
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
    if (!transport.heard && retransmit.unsent == retransmit.released && encoder_pressure() > 0)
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
    encoder_begin_item();
    encoder_put_counts();
    encoder_commit();
    /* The next dump must stand alone, so it opens with a key packet and the mappings. */
    encoder.mode = ENCODER_HOLDING;
    key_due = gap_due = true;
}
