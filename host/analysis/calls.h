/* Each call's duration, from a probe at a function's entry and one at its return. Of the events
 * `probe:F` and `probe:F__return` it derives `calls:F`. `perf probe` names its events so too. */
#pragma once

#include "host/analysis/analysis.h"

extern const struct analysis_type calls_analysis;
