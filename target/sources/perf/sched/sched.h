/* --sched: sends the records of the scheduler, marks each place where some are missing, and shows
 * them to the trigger. */
#pragma once

#include "target/sources/perf/counters.h"

void sched_prepare(const struct counters *counters);
/* For a record of a compact ring. A sample gets all its fields; the others are never sent. */
const struct perf_event_header *sched_expand(const struct ring *ring,
                                             const struct perf_event_header *record);
/* These are true if they have dealt with the record, which else is sent as usual. */
bool sched_take_sample(const struct ring *ring, const struct sample_start *sample, unsigned event);
bool sched_take_record(const struct ring *ring, const struct perf_event_header *record);
void sched_after_drain(void);
