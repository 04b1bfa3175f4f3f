#include "host/perfdata/record_edit.h"

#include <sys/mman.h>

#include "host/base/memory.h"

enum {
    MISC_OFFSET = 4,
    SIZE_OFFSET = 6,
    MMAP_START_OFFSET = 16,
    MMAP2_MAJOR_OFFSET = 40,
    MMAP2_PROTECTION_OFFSET = 64
};

#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define ID_AND_CPU (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define BEFORE_PERIOD (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | ID_AND_CPU)
#define TRAILER_FROM_TIME (PERF_SAMPLE_TIME | ID_AND_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t size_of(uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(fields);
}

static const struct perf_event_attr *attr_of(const struct recording *recording,
                                             const struct record *record)
{
    return &(record->event ? record->event : recording->events.items[0])->attr;
}

static void store_word(const struct recording *recording, const struct record *record,
                       uint8_t *copy, size_t offset, uint64_t value)
{
    if (offset >= RECORD_HEADER_SIZE && offset <= record->size - 8)
        bytes_store(copy + offset, value, 8, recording->big_endian);
}

void record_edit_misc(const struct recording *recording, uint8_t *copy, uint16_t misc)
{
    bytes_store(copy + MISC_OFFSET, misc, 2, recording->big_endian);
}

void record_edit_task(const struct recording *recording, uint8_t *copy, int32_t pid, int32_t tid)
{
    bytes_store(copy + RECORD_HEADER_SIZE, (uint32_t)pid, 4, recording->big_endian);
    bytes_store(copy + RECORD_HEADER_SIZE + 4, (uint32_t)tid, 4, recording->big_endian);
}

void record_edit_into_data(const struct recording *recording, const struct record *record,
                           uint8_t *copy, uint64_t start, uint64_t length, uint64_t offset)
{
    record_edit_misc(recording, copy, record->misc | PERF_RECORD_MISC_MMAP_DATA);
    store_word(recording, record, copy, MMAP_START_OFFSET, start);
    store_word(recording, record, copy, MMAP_START_OFFSET + 8, length);
    store_word(recording, record, copy, MMAP_START_OFFSET + 16, offset);
    bytes_store(copy + MMAP2_PROTECTION_OFFSET, PROT_READ, 4, recording->big_endian);
}

void record_edit_into_unknown(const struct recording *recording, const struct record *record,
                              uint8_t *copy)
{
    uint64_t type = attr_of(recording, record)->sample_type;

    record_edit_misc(recording, copy, record->misc & ~PERF_RECORD_MISC_CPUMODE_MASK);
    if (type & PERF_SAMPLE_IP)
        store_word(recording, record, copy,
                   RECORD_HEADER_SIZE + size_of(type & PERF_SAMPLE_IDENTIFIER),
                   UNKNOWN_WEIGHT_ADDRESS);
}

void record_edit_time(const struct recording *recording, const struct record *record, uint8_t *copy,
                      uint64_t time)
{
    const struct perf_event_attr *attr = attr_of(recording, record);
    uint64_t type = attr->sample_type;

    if (!(type & PERF_SAMPLE_TIME))
        return;
    if (record->type == PERF_RECORD_SAMPLE)
        store_word(recording, record, copy, RECORD_HEADER_SIZE + size_of(type & BEFORE_TIME), time);
    else if (attr->sample_id_all)
        store_word(recording, record, copy, record->size - size_of(type & TRAILER_FROM_TIME), time);
}

void record_edit_period(const struct recording *recording, const struct record *record,
                        uint8_t *copy, uint64_t period)
{
    uint64_t type = attr_of(recording, record)->sample_type;

    if (type & PERF_SAMPLE_PERIOD)
        store_word(recording, record, copy, RECORD_HEADER_SIZE + size_of(type & BEFORE_PERIOD),
                   period);
}

void record_edit_counter(const struct recording *recording, const struct record *record,
                         uint8_t *copy, size_t index, uint64_t value)
{
    uint64_t format = attr_of(recording, record)->read_format;
    size_t offset = (size_t)(record->sample.read - record->bytes);

    if (format & PERF_FORMAT_GROUP)
        offset +=
            8 +
            size_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)) +
            index * (8 + size_of(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
    store_word(recording, record, copy, offset, value);
}

void record_edit_maker(const struct recording *recording, const struct record *record,
                       uint8_t *copy, int32_t maker)
{
    record_edit_misc(recording, copy, record->misc | MISC_CARRIED_OVER);
    bytes_store(copy + MMAP2_MAJOR_OFFSET, (uint32_t)maker, 4, recording->big_endian);
}

static void begin_record(struct buffer *out, const struct recording *recording, uint32_t type,
                         uint16_t misc)
{
    buffer_add_int(out, type, 4, recording->big_endian);
    buffer_add_int(out, misc, 2, recording->big_endian);
    buffer_add_int(out, 0, 2, recording->big_endian);
}

/* Of the record at `start`. The trailer's id is 0, which readers take for the first event. */
static void end_record(struct buffer *out, size_t start, const struct recording *recording,
                       const struct account_fields *trailer)
{
    uint64_t type = recording->events.items[0]->attr.sample_type;
    bool big_endian = recording->big_endian;

    buffer_add_int(out, (uint32_t)trailer->pid, 4, big_endian);
    buffer_add_int(out, (uint32_t)trailer->tid, 4, big_endian);
    buffer_add_int(out, trailer->time, 8, big_endian);
    if (type & PERF_SAMPLE_ID)
        buffer_add_int(out, 0, 8, big_endian);
    if (type & PERF_SAMPLE_CPU) {
        buffer_add_int(out, (uint32_t)trailer->cpu, 4, big_endian);
        buffer_add_int(out, 0, 4, big_endian);
    }
    bytes_store(out->items + start + SIZE_OFFSET, out->count - start, 2, big_endian);
}

/* The flag tells readers that its mappings follow. Its parent is 0. */
void record_add_birth(struct buffer *out, const struct recording *recording, int32_t pid,
                      uint64_t birth)
{
    const uint32_t tasks[] = {(uint32_t)pid, 0, (uint32_t)pid, 0};
    size_t start = out->count;

    begin_record(out, recording, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC | MISC_CARRIED_OVER);
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        buffer_add_int(out, tasks[i], 4, recording->big_endian);
    buffer_add_int(out, birth, 8, recording->big_endian);
    end_record(out, start, recording, &(struct account_fields){.pid = pid, .tid = pid});
}

void record_add_account(struct buffer *out, const struct recording *recording,
                        const struct account_fields *fields)
{
    size_t start = out->count;

    begin_record(out, recording, PERF_RECORD_SWITCH, 0);
    buffer_add_int(out, fields->account.nanoseconds, 8, recording->big_endian);
    buffer_add_int(out, fields->account.state, 4, recording->big_endian);
    buffer_add_int(out, fields->account.kind, 4, recording->big_endian);
    end_record(out, start, recording, fields);
}
