/* Sums over an event's counters, in integers only. */
#pragma once

#include "target/sources/perf/counters.h"

/* `running` falls short of `enabled` by the time that the event had to wait for the PMU. */
struct counts totals_of_event(const struct counters *counters, unsigned event);
/* value * times / over, without overflow in between. 0 if `over` is. */
uint64_t totals_scale(uint64_t value, uint64_t times, uint64_t over);
