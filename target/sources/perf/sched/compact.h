/* The scheduler's records are written between a wake-up and the thread that it wakes, and each of
 * their fields makes that later. So the kernel is asked only for the time and the tracepoint's
 * data, and the other fields are filled in here. */
#pragma once

#include "target/sources/perf/counters.h"

void compact_prepare(const struct counters *counters);
/* Learns which process a thread belongs to. */
void compact_note_task(uint32_t process, uint32_t thread);
/* The sample as the desk knows its event. It is valid until the next record is read. */
const struct perf_event_header *compact_expand(const struct ring *ring,
                                               const struct perf_event_header *record);
