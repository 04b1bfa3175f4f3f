/* Sums over an event's counters. */
#pragma once

#include "target/sources/perf/counters.h"

/* `running` falls short of `enabled` by the time that the event had to wait for the PMU. */
struct counts totals_of_event(const struct counters *counters, unsigned event);
