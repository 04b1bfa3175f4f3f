/* Records that the kernel would have sent, had we been there when a thing came about. */
#pragma once

#include <stdint.h>

#include "target/files.h"
#include "target/kernel.h"
#include "target/records.h"

/* The trailer that synthesized records get. */
struct synthesized_trailer {
    uint64_t time; /* That of the latest real record, which keeps the stream in order. */
    unsigned time_from_end;
};

extern struct synthesized_trailer synthesized_trailer;

/* Synthesized records must not be sorted ahead of a record of this time. */
static inline void synthesize_after(uint64_t time)
{
    if (time > synthesized_trailer.time)
        synthesized_trailer.time = time;
}

/* Where the name starts in a record of one of the three types. */
unsigned record_name_offset(uint32_t type);

union synthesized_record {
    struct perf_event_header header;
    uint8_t
        bytes[sizeof(struct mapping_record) + READER_SIZE + 32]; /* With a name and a trailer. */
    uint64_t alignment;
};

/* A record of the part of `fixed` that its type has, and `name`. */
void synthesize_into(union synthesized_record *record, const struct mapping_record *fixed,
                     const char *name);
/* Sends such a record. */
void synthesize_record(const struct mapping_record *fixed, const char *name);
