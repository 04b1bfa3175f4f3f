/* --off-cpu: follows each watched thread on and off the CPU, so that its times add up to its life
 * however little the link carries. Without off_cpu_prepare() the functions do nothing. */
#pragma once

#include "target/sources/perf/counters.h"

/* Before anything is enabled, since it may take a second. */
void off_cpu_prepare(const struct counters *counters, struct rings *rings);
/* Just before the switches are enabled. */
void off_cpu_start(void);

/* These are true if they have dealt with the record, which else is sent as usual. */
bool off_cpu_take_sample(const struct ring *ring, const struct sample_start *sample, unsigned event,
                         uint64_t period);
bool off_cpu_take_record(const struct ring *ring, const struct perf_event_header *record);

/* Around each drain. The second looks after long waits, and returns how many milliseconds may pass
 * until the next. */
void off_cpu_before_drain(void);
int off_cpu_after_drain(void);
/* After the last drain: every thread ends there. Call it until it is true, as the link gets room.
 */
bool off_cpu_finish(void);
