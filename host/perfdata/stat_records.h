/* The counts in a file of perf stat record or ptarget stat record. */
#pragma once

#include "host/perfdata/record.h"

/* One counter of an event, since the start. */
struct counter_reading {
    const struct event *event;
    uint64_t value, enabled, running;
};

/* Both are false for any other record, and for one that is malformed. */
bool stat_record_read_counter(const struct recording *recording, const struct record *record,
                              struct counter_reading *reading);
/* All counters have been read, `*elapsed` nanoseconds after the start. */
bool stat_record_read_round(const struct recording *recording, const struct record *record,
                            uint64_t *elapsed, bool *is_interval);
