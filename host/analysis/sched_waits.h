/* The waits of `record --sched`, as time under the stack of each: `wait-time`, and its parts
 * `blocked` and `ready`. */
#pragma once

#include "host/analysis/analysis.h"

extern const struct analysis_type sched_waits_analysis;
