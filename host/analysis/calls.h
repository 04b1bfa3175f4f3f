/* Each call's duration, from a probe at a function's entry and those at its exits. Of the events
 * that shared/probe_spec.h describes it derives `calls:F`; and likewise of `probe:F` and
 * `probe:F__return`, as `perf probe` names an entry and its return probe.
 *
 * A thread has at most one call with a given stack pointer, and an exit ends only that one. So a
 * call that was left unseen never lends its start to another. */
#pragma once

#include "host/analysis/analysis.h"

extern const struct analysis_type calls_analysis;
