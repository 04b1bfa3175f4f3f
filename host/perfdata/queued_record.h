/* A record that the reader has found, and not yet decoded. It has at least its header. */
#pragma once

#include "host/perfdata/record.h"

struct queued_record {
    uint64_t time;
    const uint8_t *bytes;
    uint64_t file_offset;
    const struct lean_stack *lean;
};

typedef VEC(struct queued_record) record_list;

/* Where the time lies in the samples of all events; 0 if they differ in that, or have none. */
size_t record_common_time_offset(const struct recording *recording);
/* As record_decode() on each. It stops after the first that isn't whole, and returns how many are.
 */
size_t record_decode_queued(const struct recording *recording, const struct queued_record *queued,
                            size_t count, struct record *records);
