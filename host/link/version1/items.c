/* Each item starts with a byte of the head column. For a sample that is its origin's slot and three
 * flags, and the values past the last slot stand for the other kinds. */
#include "host/link/version1/state.h"
#include "shared/perf_abi.h"

enum { NEW_ORIGIN = V1_ORIGINS, RECORD, MESSAGE, SLOT_MASK = 31 };
enum { IN_KERNEL = 32, NEW_PERIOD = 64, AFTER_ANY_SAMPLE = 128 };
enum { MESSAGE_MAX = 1 << 20, READ_WORDS_MAX = 8192 };

/* Each half of each word is a change from the newest origin, whose timing it inherits. It has the
 * event's index where a sample has its IP, and `misc` in place of the time. */
static void read_origin(struct version1 *reader)
{
    struct v1_history *history = &reader->history;
    struct v1_origin *origin = &history->origins[history->origin_count % V1_ORIGINS];

    *origin = history->origins[(history->origin_count++ + V1_ORIGINS - 1) % V1_ORIGINS];
    for (unsigned i = 0; i < SAMPLE_WORDS; i++) {
        uint64_t low = (uint32_t)history->identity[i], high = history->identity[i] >> 32;

        v1_change(reader, &low);
        v1_change(reader, &high);
        origin->identity[i] = history->identity[i] = high << 32 | (uint32_t)low;
    }
}

/* A multiple of the origin's unit, or 0 and a new unit. */
static uint64_t read_period(struct version1 *reader, struct v1_origin *origin)
{
    uint64_t times = v1_number(reader, V1_GAP);

    return times ? times * (uint32_t)origin->unit
                 : (origin->unit += zigzag_decode(v1_magnitude(reader)));
}

/* The error of a guess, in ticks of the clock and plus one; or 0 and the error in nanoseconds. */
static uint64_t read_interval(struct version1 *reader, uint64_t guess)
{
    uint32_t *tick = &reader->history.tick;
    uint64_t error = v1_magnitude(reader), interval;

    if (error)
        return ((*tick ? (uint32_t)guess / *tick : 0) + zigzag_decode(error - 1)) * *tick;
    interval = guess + zigzag_decode(v1_magnitude(reader));
    for (uint32_t rest = interval <= UINT32_MAX ? (uint32_t)interval : 0, next; rest; rest = next) {
        next = *tick % rest;
        *tick = rest;
    }
    return interval;
}

static void read_words(struct version1 *reader, unsigned head, const struct sample_layout *layout,
                       uint64_t *words)
{
    struct v1_history *history = &reader->history;
    struct v1_origin *origin = &history->origins[head & SLOT_MASK];

    if (head & NEW_PERIOD)
        origin->period = read_period(reader, origin);
    origin->interval = read_interval(reader, layout->is_clock ? origin->period : origin->interval);
    origin->time = (head & AFTER_ANY_SAMPLE ? history->time : origin->time) + origin->interval;
    words[WORD_PERIOD] = origin->period;
    words[WORD_TIME] = history->time = origin->time;
    words[WORD_IP] = v1_sampled_address(reader);
    if (layout->sample_type & PERF_SAMPLE_ADDR)
        words[WORD_ADDRESS] = v1_change(reader, &history->address);
}

static struct sample_span read_counters(struct version1 *reader, struct codec_item *item)
{
    size_t count = (unsigned)v1_number(reader, V1_DATA) % READ_WORDS_MAX;

    for (size_t i = 0; i < count; i++)
        bytes_store(item->read + i * 8, v1_change(reader, &reader->history.read[i % 32]), 8,
                    reader->codec->big_endian);
    return (struct sample_span){item->read, (uint32_t)count * 8};
}

static bool read_sample(struct version1 *reader, unsigned head, struct codec_item *item)
{
    const uint64_t *identity = reader->history.origins[head & SLOT_MASK].identity;
    struct sample_parts parts = {.misc = (uint16_t)identity[WORD_TIME]};

    if (identity[WORD_IP] >= reader->codec->event_count)
        return false;

    const struct sample_layout *layout = &reader->codec->layouts[identity[WORD_IP]];

    parts.misc ^= head & IN_KERNEL ? PERF_RECORD_MISC_USER | PERF_RECORD_MISC_KERNEL : 0;
    memcpy(parts.words, identity, sizeof parts.words);
    read_words(reader, head, layout, parts.words);
    if (layout->sample_type & PERF_SAMPLE_READ)
        parts.read = read_counters(reader, item);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        v1_chain(reader, &parts, item);
    if (layout->sample_type & PERF_SAMPLE_RAW) {
        parts.raw.size = (uint16_t)v1_number(reader, V1_DATA);
        parts.raw.bytes = v1_bytes(reader, parts.raw.size);
    }
    if (layout->lean)
        v1_lean(reader, layout, parts.words[WORD_IP], item);
    else
        v1_copy(reader, layout, &parts, item);
    item->is_sample = true;
    item->has_lean = layout->lean;
    item->bytes = item->record;
    item->size =
        reader->failed ? 0 : sample_join(layout, &parts, reader->codec->big_endian, item->record);
    return item->size;
}

static bool read_record(struct version1 *reader, struct codec_item *item)
{
    struct cursor peek = reader->columns[V1_DATA];

    peek.big_endian = reader->codec->big_endian;
    item->is_sample = cursor_u32(&peek) == PERF_RECORD_SAMPLE;
    cursor_u16(&peek);
    item->size = cursor_u16(&peek);
    item->bytes = v1_bytes(reader, item->size);
    return item->size >= sizeof(struct perf_event_header);
}

static bool read_message(struct version1 *reader, struct codec_item *item)
{
    item->message = v1_byte(reader, V1_DATA);
    item->size = (size_t)v1_number(reader, V1_DATA);
    item->bytes = v1_bytes(reader, item->size);
    return item->message && item->size <= MESSAGE_MAX;
}

bool version1_get(struct version1 *reader, struct codec_item *item)
{
    unsigned head;
    bool ok;

    if (!cursor_left(&reader->columns[V1_HEAD]))
        return false;
    while ((head = v1_byte(reader, V1_HEAD)) == NEW_ORIGIN)
        read_origin(reader);
    item->message = 0;
    item->is_sample = item->has_lean = false;
    if (head == MESSAGE)
        ok = read_message(reader, item);
    else if (head == RECORD)
        ok = read_record(reader, item);
    else
        ok = (head & SLOT_MASK) < V1_ORIGINS && read_sample(reader, head, item);
    reader->failed |= !ok;
    return !reader->failed;
}
