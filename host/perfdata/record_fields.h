/* The fields that samples and other records have in common, for the decoders of both. */
#pragma once

#include "host/perfdata/record.h"
#include "shared/cursor.h"

/* The fields that end every record but a sample, under sample_id_all. Each has 8 bytes. */
#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* For the steps of decoding a sample. Inlined, they share a cursor in registers and a byte order
 * that is a constant. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* The size in bytes of those `fields` that are in `present`. Summed as constants, because x86-64's
 * baseline has no instruction that counts bits. */
static inline size_t size_of_fields(uint64_t present, uint64_t fields)
{
    size_t size = 0;

#pragma GCC unroll 9
    for (; fields; fields &= fields - 1)
        size += present & fields & -fields ? 8 : 0;
    return size;
}

static inline size_t times_size(uint64_t format)
{
    return size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static inline size_t counter_size(uint64_t format)
{
    return 8 + size_of_fields(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
}

static ALWAYS_INLINE const uint8_t *take_counters(struct cursor *in, uint64_t format, size_t *size)
{
    const uint8_t *start = in->at;
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;

    cursor_take(in, times_size(format));
    cursor_take_array(in, count, (unsigned)counter_size(format));
    *size = (size_t)(in->at - start);
    return start;
}

static inline void take_thread(struct cursor *in, struct record *record)
{
    record->pid = (int32_t)cursor_u32(in);
    record->tid = (int32_t)cursor_u32(in);
}

static inline void take_id_and_cpu(struct cursor *in, uint64_t type, struct record *record)
{
    if (type & PERF_SAMPLE_ID)
        record->id = cursor_u64(in);
    if (type & PERF_SAMPLE_STREAM_ID)
        cursor_take(in, 8);
    if (type & PERF_SAMPLE_CPU) {
        record->cpu = (int32_t)cursor_u32(in);
        cursor_take(in, 4);
    }
}
