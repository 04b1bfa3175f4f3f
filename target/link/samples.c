/* Decides whether a sample is sent, thinned or dropped, and sees that its weight is kept. */
#include "target/link/encoder.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/link/thinning.h"
#include "target/link/unknown_weight.h"
#include "target/link/user_chain.h"
#include "target/native_cpu.h"
#include "target/records.h"

/* Less than this fraction of the samples, thinned at the very end, changes no share. */
enum { THINNED_TAIL_SHARE = 100 };

static void (*short_copy)(const struct sample_layout *, const struct sample_parts *);
static void (*before_sample)(uint32_t process, uint64_t time);
static struct thinning thinnings[STREAM_EVENTS_MAX];
static bool after_drop;

void sender_show_short_copies(void (*inspect)(const struct sample_layout *layout,
                                              const struct sample_parts *parts))
{
    short_copy = inspect;
}

void sender_call_before_samples(void (*prepare)(uint32_t process, uint64_t time))
{
    before_sample = prepare;
}

unsigned sender_thinning_level(void)
{
    int excess = encoder_pressure() - PRESSURE_THIN;

    return excess < 0 ? 0 : 1 + (unsigned)excess / PRESSURE_STEP;
}

bool sender_takes_samples(void)
{
    return !encoder.mappings_lost &&
           encoder_pressure() <
               (flight_recorder_lets_through() ? PRESSURE_NAMES_FIRST : PRESSURE_NO_SAMPLES);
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
    encoder_begin_item();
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
        if (encoder_pressure() < PRESSURE_NO_RECORDS)
            put_unknown_weight(event);
        encoder_end_item();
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
        encoder_begin_item();
        encoder_put_counts();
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
    if (encoder.mappings_lost)
        return drop_sample(event, &parts);
    /* Coding our own stack would bring more samples of us, and on a slow core without end. */
    if (codec->layouts[event].lean && start->process == encoder.own_process)
        parts.abi = parts.stack_room = parts.stack.size = 0;
    if (known && parts.stack.size < parts.stack_room && short_copy)
        short_copy(&codec->layouts[event], &parts);
    if (native_cpu.chain_pointer && known && codec->layouts[event].lean)
        user_chain_trim(&codec->layouts[event], &encoder.code.filter, &parts);
    /* The kernel may have left the record unaligned; see ring.c. */
    parts.stack_room = (parts.stack_room + 7) & ~7U;
    put_unknown_weight(event);
    encoder_end_item();
    if (known) {
        put_parts(event, &parts);
    } else {
        encoder_begin_item();
        codec_put_record(codec, record, record->size, offsetof(struct sample_start, time));
        encoder.needs_vdso = true;
        encoder.counts[COUNT_SAMPLES]++;
    }
    encoder_end_item();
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
    encoder_begin_item();
    codec_put_repeat(&encoder.packer.codec, record, record->size, time_at);
    encoder.counts[is_sample ? COUNT_SAMPLES : COUNT_OTHERS]++;
    encoder_end_item();
    return true;
}
