/* The fixed parts of the kernel's records. Every source gives records of these layouts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/perf_abi.h"

/* Every sample starts like this; `id` is there only if there are several events. With -d, a
 * data address comes before it. */
struct sample_start {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t process, thread;
    uint64_t time, id;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct task_record {
    struct perf_event_header header;
    uint32_t process, parent_process, thread, parent_thread;
};

/* PERF_RECORD_MMAP2. PERF_RECORD_MMAP ends after `offset`, and PERF_RECORD_COMM after `thread`. A
 * name follows each. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
};

/* Any record but a sample ends in a trailer: the process and the thread, the time, and the id and
 * the CPU if samples have those. This is how many bytes before the end its time starts. */
static inline unsigned record_time_from_end(const struct perf_event_attr *attr)
{
    bool has_id = attr->sample_type & PERF_SAMPLE_ID, has_cpu = attr->sample_type & PERF_SAMPLE_CPU;

    return sizeof(uint64_t) * (1 + has_id + has_cpu);
}

/* Where a sample has its id, if it has one. The CPU and the period follow. */
static inline unsigned sample_id_offset(const struct perf_event_attr *attr)
{
    return offsetof(struct sample_start, id) +
           (attr->sample_type & PERF_SAMPLE_ADDR ? sizeof(uint64_t) : 0);
}

static inline unsigned sample_period_offset(const struct perf_event_attr *attr)
{
    return sample_id_offset(attr) + record_time_from_end(attr) - sizeof(uint64_t);
}
