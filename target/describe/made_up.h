/* Records that the kernel would have sent, had we been there when a thing came about. */
#pragma once

#include <stdint.h>

#include "target/kernel.h"

/* The fixed part of PERF_RECORD_MMAP2. PERF_RECORD_MMAP ends after `offset`, and PERF_RECORD_COMM
 * after `thread`. A name follows each. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
};

/* The trailer that made-up records get. */
struct made_up_stamp {
    uint64_t time; /* That of the latest real record, which keeps the stream in order. */
    unsigned time_from_end;
};

extern struct made_up_stamp made_up_stamp;

/* Made-up records must not be sorted ahead of a record of this time. */
static inline void made_up_follow(uint64_t time)
{
    if (time > made_up_stamp.time)
        made_up_stamp.time = time;
}

/* Where the name starts in a record of one of the three types. */
unsigned made_up_name_offset(uint32_t type);
/* Sends the part of `fixed` that its type has, and `name`. */
void made_up_send(const struct mapping_record *fixed, const char *name);
