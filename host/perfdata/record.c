#include "host/perfdata/record.h"

#include <sys/param.h>

#include "host/perfdata/data_source.h"
#include "host/perfdata/queued_record.h"
#include "host/perfdata/record_fields.h"
#include "host/perfdata/sample_arrays.h"
#include "host/perfdata/sideband.h"
#include "shared/cursor.h"

/* The fields that begin a sample. Each has 8 bytes too. */
#define HEAD_FIELDS (TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD)
/* What the samples of most recordings have, and what few have. */
#define USUAL_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define RARE_FIELDS                                                                  \
    (PERF_SAMPLE_ADDR | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_READ | PERF_SAMPLE_RAW | \
     PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

enum { HEAD_SIZE_MAX = RECORD_HEADER_SIZE + 9 * 8 };

/* Where a record's id is, or 0. All events agree on that, so the first one decides. */
static inline size_t id_offset(const struct perf_event_attr *attr, bool sample, size_t size)
{
    uint64_t type = attr->sample_type;

    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || !(sample || attr->sample_id_all))
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return sample ? RECORD_HEADER_SIZE : size - 8;
    if (sample)
        return RECORD_HEADER_SIZE + size_of_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                             PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return size - 8 - size_of_fields(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static ALWAYS_INLINE const struct event *find_event(const struct recording *recording,
                                                    const uint8_t *bytes, size_t size, bool sample)
{
    if (recording->events.count <= 1)
        return recording->events.count ? recording->events.items[0] : NULL;

    const struct event *first = recording->events.items[0];
    size_t at = id_offset(&first->attr, sample, size);

    if (at < RECORD_HEADER_SIZE || at > size - 8 || recording->events.items[1]->derived)
        return first;

    /* Records that the recorder synthesized have the id 0. */
    uint64_t id = bytes_u64(bytes + at, recording->big_endian);
    const struct event *event = table_get(&recording->events_by_id, id);

    return event || id ? event : first;
}

/* A record with an unknown id is still placed in time, by the first event's layout. */
static inline const struct perf_event_attr *layout_of(const struct recording *recording,
                                                      const struct event *event)
{
    static const struct perf_event_attr none;

    if (event)
        return &event->attr;
    return recording->events.count ? &recording->events.items[0]->attr : &none;
}

uint32_t record_peek_type(const struct recording *recording, const void *bytes)
{
    return bytes_u32(bytes, recording->big_endian);
}

/* 0 if the event's samples have no time. */
static inline size_t sample_time_offset(uint64_t type)
{
    if (!(type & PERF_SAMPLE_TIME))
        return 0;
    return RECORD_HEADER_SIZE +
           size_of_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
}

size_t record_common_time_offset(const struct recording *recording)
{
    size_t offset = sample_time_offset(layout_of(recording, NULL)->sample_type);

    vec_each(event, &recording->events)
        if (sample_time_offset((*event)->attr.sample_type) != offset)
            return 0;
    return offset;
}

uint64_t record_peek_time(const struct recording *recording, const void *bytes, size_t size,
                          const struct event **event)
{
    bool sample = bytes_u32(bytes, recording->big_endian) == PERF_RECORD_SAMPLE;

    *event = find_event(recording, bytes, size, sample);

    const struct perf_event_attr *attr = layout_of(recording, *event);
    uint64_t type = attr->sample_type;
    size_t at;

    if (!(type & PERF_SAMPLE_TIME) || !(sample || attr->sample_id_all))
        return 0;
    if (sample)
        at = sample_time_offset(type);
    else
        at = size - size_of_fields(type, TRAILER_FIELDS & ~PERF_SAMPLE_TID);
    if (at < RECORD_HEADER_SIZE || at > size - 8)
        return 0;
    return bytes_u64((const uint8_t *)bytes + at, recording->big_endian);
}

static struct cursor counters_of(const struct recording *recording, const struct record *record)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return cursor_over(record->sample.read, record->sample.read_size, recording->big_endian);
    return cursor_over(record->read.bytes, record->type == PERF_RECORD_READ ? record->read.size : 0,
                       recording->big_endian);
}

size_t record_read_count(const struct recording *recording, const struct record *record)
{
    struct cursor in = counters_of(recording, record);

    if (!cursor_left(&in))
        return 0;
    return layout_of(recording, record->event)->read_format & PERF_FORMAT_GROUP ? cursor_u64(&in)
                                                                                : 1;
}

struct read_value record_read_value(const struct recording *recording, const struct record *record,
                                    size_t index)
{
    uint64_t format = layout_of(recording, record->event)->read_format;
    struct cursor in = counters_of(recording, record);
    struct read_value counter = {.value = cursor_u64(&in)};

    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        counter.time_enabled = cursor_u64(&in);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        counter.time_running = cursor_u64(&in);
    if (format & PERF_FORMAT_GROUP) {
        cursor_take_array(&in, index, (unsigned)counter_size(format));
        counter.value = cursor_u64(&in);
    }
    if (format & PERF_FORMAT_ID)
        counter.id = cursor_u64(&in);
    if (format & PERF_FORMAT_LOST)
        counter.lost = cursor_u64(&in);
    return counter;
}

static ALWAYS_INLINE void take_branches(struct cursor *in, uint64_t branch_type,
                                        struct sample_fields *sample)
{
    sample->branch_count = cursor_u64(in);
    if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_take(in, 8);
    sample->branches = cursor_take_array(in, sample->branch_count, BRANCH_ENTRY_SIZE);
    if (branch_type & PERF_SAMPLE_BRANCH_COUNTERS)
        cursor_take_array(in, sample->branch_count, 8);
}

static ALWAYS_INLINE void take_user_state(struct cursor *in, const struct perf_event_attr *attr,
                                          uint64_t type, struct sample_fields *sample)
{
    if (type & PERF_SAMPLE_REGS_USER) {
        sample->registers_abi = (uint8_t)cursor_u64(in);
        if (sample->registers_abi)
            sample->registers =
                cursor_take_array(in, (uint64_t)__builtin_popcountll(attr->sample_regs_user), 8);
    }
    if (type & PERF_SAMPLE_STACK_USER) {
        uint64_t room = cursor_u64(in);

        if (room) {
            sample->stack = cursor_take(in, room);

            uint64_t filled = cursor_u64(in);

            sample->stack_size = filled < room ? filled : room;
        }
    }
}

/* It came from the files that the desk had then, and the lean stack is unwound afresh. */
static void set_stored_chain_aside(struct sample_fields *sample, bool big_endian)
{
    size_t length = 0;

    while (length < sample->chain_length &&
           bytes_u64(sample->chain + 8 * length, big_endian) != (uint64_t)PERF_CONTEXT_USER)
        length++;
    sample->stored_chain_length = sample->chain_length - length;
    sample->chain_length = length;
}

/* As far as the stack copy. Returns the cursor after that. */
static ALWAYS_INLINE struct cursor decode_variable_part(struct cursor in, const struct event *event,
                                                        uint64_t type, uint16_t misc,
                                                        struct sample_fields *sample)
{
    const struct perf_event_attr *attr = &event->attr;

    if (type & PERF_SAMPLE_READ)
        sample->read = take_counters(&in, attr->read_format, &sample->read_size);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = cursor_u64(&in);
        sample->chain = cursor_take_array(&in, sample->chain_length, 8);
    }
    if (type & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(&in);
        sample->raw = cursor_take(&in, sample->raw_size);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(&in, attr->branch_sample_type, sample);
    if (!event->lean)
        take_user_state(&in, attr, type, sample);
    else if (!in.failed && misc & MISC_STORED_CHAIN)
        set_stored_chain_aside(sample, in.big_endian);
    return in;
}

static inline size_t sample_head_size(uint64_t type)
{
    return RECORD_HEADER_SIZE + size_of_fields(type, HEAD_FIELDS);
}

/* Steps over a field of the head, and returns where it is. */
static ALWAYS_INLINE const uint8_t *next_field(const uint8_t **at)
{
    *at += 8;
    return *at - 8;
}

/* GCC clears more than a few words at once with a string instruction, which is slow to start. */
static ALWAYS_INLINE void clear_sample_fields(struct sample_fields *sample)
{
    enum { PIECE = 64 };

#pragma GCC unroll 4
    for (size_t at = 0; at < sizeof *sample; at += PIECE)
        memset((char *)sample + at, 0, MIN(PIECE, sizeof *sample - at));
}

/* `bytes` holds the whole head. */
static ALWAYS_INLINE void decode_sample_head(const uint8_t *bytes, bool big_endian,
                                             const struct perf_event_attr *attr, uint64_t type,
                                             struct record *record)
{
    struct sample_fields *sample = &record->sample;
    const uint8_t *at = bytes + RECORD_HEADER_SIZE;

    clear_sample_fields(sample);
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->id = bytes_u64(next_field(&at), big_endian);
    if (type & PERF_SAMPLE_IP)
        sample->ip = bytes_u64(next_field(&at), big_endian);
    if (type & PERF_SAMPLE_TID) {
        record->pid = (int32_t)bytes_u32(at, big_endian);
        record->tid = (int32_t)bytes_u32(next_field(&at) + 4, big_endian);
    }
    if (type & PERF_SAMPLE_TIME)
        record->time = bytes_u64(next_field(&at), big_endian);
    if (type & PERF_SAMPLE_ADDR)
        sample->address = bytes_u64(next_field(&at), big_endian);
    if (type & PERF_SAMPLE_ID)
        record->id = bytes_u64(next_field(&at), big_endian);
    if (type & PERF_SAMPLE_STREAM_ID)
        next_field(&at);
    if (type & PERF_SAMPLE_CPU)
        record->cpu = (int32_t)bytes_u32(next_field(&at), big_endian);
    sample->period = type & PERF_SAMPLE_PERIOD ? bytes_u64(at, big_endian) : attr->sample_period;
}

/* For a sample that may be too short. The fields that it lacks are 0. */
static void decode_padded_head(bool big_endian, const struct perf_event_attr *attr,
                               struct record *record)
{
    uint8_t padded[HEAD_SIZE_MAX] = {0};

    memcpy(padded, record->bytes, MIN(record->size - record->size % 8, sizeof padded));
    decode_sample_head(padded, big_endian, attr, attr->sample_type, record);
}

/* `type` is the event's sample_type, and `head_size` follows from it. */
static ALWAYS_INLINE bool decode_sample(bool big_endian, const struct event *event, uint64_t type,
                                        size_t head_size, struct record *record)
{
    const uint8_t *bytes = record->bytes;
    size_t size = record->size;
    uint16_t misc = record->misc;

    record->event = event;
    if (size < head_size) {
        decode_padded_head(big_endian, &event->attr, record);
        return false;
    }
    decode_sample_head(bytes, big_endian, &event->attr, type, record);

    struct cursor in = {bytes, bytes + head_size, bytes + size, big_endian, false};

    return !decode_variable_part(in, event, type, misc, &record->sample).failed;
}

static bool decode_any_sample(const struct recording *recording, struct record *record)
{
    const struct event *event = find_event(recording, record->bytes, record->size, true);
    const struct perf_event_attr *attr = layout_of(recording, event);
    size_t head_size = sample_head_size(attr->sample_type);

    if (event)
        return decode_sample(recording->big_endian, event, attr->sample_type, head_size, record);
    record->event = NULL;
    decode_padded_head(recording->big_endian, attr, record);
    return true;
}

struct memory_fields record_memory_fields(const struct recording *recording,
                                          const struct record *sample)
{
    const struct perf_event_attr *attr = &sample->event->attr;
    uint64_t type = attr->sample_type;
    struct cursor in = cursor_over(sample->bytes, sample->size, recording->big_endian);
    struct memory_fields fields = {.data_source = DATA_SOURCE_UNKNOWN};
    struct sample_fields skipped = {0};

    cursor_take(&in, sample_head_size(type));
    in = decode_variable_part(in, sample->event, type, sample->misc, &skipped);
    if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        fields.weight = cursor_u64(&in);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
        fields.instruction_latency = (uint16_t)(fields.weight >> 32);
        fields.weight = (uint32_t)fields.weight;
    }
    if (type & PERF_SAMPLE_DATA_SRC)
        fields.data_source = cursor_u64(&in);
    if (type & PERF_SAMPLE_TRANSACTION)
        cursor_u64(&in);
    if (type & PERF_SAMPLE_REGS_INTR && (fields.interrupt_abi = (unsigned)cursor_u64(&in)))
        fields.interrupt_registers =
            cursor_take_array(&in, (uint64_t)__builtin_popcountll(attr->sample_regs_intr), 8);
    if (type & PERF_SAMPLE_PHYS_ADDR)
        fields.physical_address = cursor_u64(&in);
    return fields;
}

uint64_t record_interrupt_register(const struct recording *recording,
                                   const struct memory_fields *fields, size_t index)
{
    return bytes_u64(fields->interrupt_registers + 8 * index, recording->big_endian);
}

static ALWAYS_INLINE void begin_record(struct record *record, const void *bytes, size_t size)
{
    record->bytes = bytes;
    record->size = size;
    record->file_offset = record->time = record->id = 0;
    record->pid = record->tid = -1;
    record->cpu = NO_CPU;
}

bool record_decode(const struct recording *recording, const void *bytes, size_t size,
                   struct record *record)
{
    struct cursor in = cursor_over(bytes, size, recording->big_endian);

    record->type = cursor_u32(&in);
    record->misc = cursor_u16(&in);
    cursor_take(&in, 2);
    begin_record(record, bytes, size);
    if (!in.failed && record->type == PERF_RECORD_SAMPLE)
        return decode_any_sample(recording, record);
    record->event = NULL;
    memset(&record->sample, 0, sizeof *record - offsetof(struct record, sample));
    if (in.failed || record->type >= RECORD_FIRST_OF_RECORDER)
        return !in.failed;
    record->event = find_event(recording, bytes, size, false);
    return sideband_decode(in, layout_of(recording, record->event), record);
}

/* Decodes records for as long as they are whole samples of one event, and returns how many. */
static ALWAYS_INLINE size_t decode_run(const struct recording *recording, bool big_endian,
                                       const struct event *event, uint64_t type,
                                       const struct queued_record *queued, size_t count,
                                       struct record *record)
{
    size_t head_size = sample_head_size(type), done = 0;
    bool is_only_event = recording->events.count == 1;

    for (; done < count; done++, queued++, record++) {
        const uint8_t *bytes = queued->bytes;
        size_t size = bytes_u16(bytes + 6, big_endian);

        if (bytes_u32(bytes, big_endian) != PERF_RECORD_SAMPLE ||
            (!is_only_event && find_event(recording, bytes, size, true) != event))
            break;
        record->type = PERF_RECORD_SAMPLE;
        record->misc = bytes_u16(bytes + 4, big_endian);
        begin_record(record, bytes, size);
        record->file_offset = queued->file_offset;
        if (!decode_sample(big_endian, event, type, head_size, record))
            break;
        record->sample.lean = queued->lean;
    }
    return done;
}

/* For the usual layout, the compiler makes a loop of its own that tests for few fields. */
static size_t decode_run_of(const struct recording *recording, const struct event *event,
                            const struct queued_record *queued, size_t count,
                            struct record *records)
{
    uint64_t type = event->attr.sample_type;

    if (recording->big_endian == NATIVE_BIG_ENDIAN &&
        (type & (USUAL_FIELDS | RARE_FIELDS)) == USUAL_FIELDS)
        return decode_run(recording, NATIVE_BIG_ENDIAN, event,
                          (type & ~(uint64_t)RARE_FIELDS) | USUAL_FIELDS, queued, count, records);
    return decode_run(recording, recording->big_endian, event, type, queued, count, records);
}

size_t record_decode_queued(const struct recording *recording, const struct queued_record *queued,
                            size_t count, struct record *records)
{
    for (size_t done = 0; done < count;) {
        const uint8_t *bytes = queued[done].bytes;
        size_t size = bytes_u16(bytes + 6, recording->big_endian);
        bool is_sample = record_peek_type(recording, bytes) == PERF_RECORD_SAMPLE;
        const struct event *event = is_sample ? find_event(recording, bytes, size, true) : NULL;
        size_t run =
            event ? decode_run_of(recording, event, queued + done, count - done, records + done)
                  : 0;

        done += run;
        if (run)
            continue;

        bool whole = record_decode(recording, bytes, size, &records[done]);

        records[done].file_offset = queued[done].file_offset;
        if (is_sample)
            records[done].sample.lean = queued[done].lean;
        if (!whole)
            return done;
        done++;
    }
    return count;
}
