/* `record --heap`: follows each sampled block from its allocation to its release, and derives
 * heap-live, heap-peak and heap-allocated, and the provenance's heap summary.
 *
 * Its memory grows with the distinct stacks, and not with the length of the recording. */
#pragma once

#include "host/analysis/analysis.h"

extern const struct analysis_type heap_analysis;
