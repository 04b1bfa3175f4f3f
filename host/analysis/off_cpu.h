/* Time off the CPU, as events in nanoseconds. A wait has the stack of the sample taken as its
 * thread left the CPU, and lasts until the SWITCH record that brings the thread back. It counts as
 * "blocked" or "preempted", and with the timer's samples, "on-cpu", as "wall-time".
 *
 * Where the link can't carry every switch, the agent adds up a thread's time and sends the sums,
 * called accounts: see shared/thread_time.h. */
#pragma once

#include "host/analysis/analysis.h"

/* For a recording that was made with --off-cpu. */
extern const struct analysis_type off_cpu_analysis;
