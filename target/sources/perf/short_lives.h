/* Each task's clock, or its counter of cycles, starts with a whole period, and what has run of the
 * last one when the task ends gets no sample. For a script's commands that is half of their time.
 * The counters have all of it.
 */
#pragma once

#include "target/sources/perf/counters.h"

void short_lives_note_exit(void);
/* The weight to tell as unknown now, of a timer on tasks whose samples and earlier unknown weight
 * come to `known`. It reads the counters once a second, and if `is_last`. */
uint64_t short_lives_take_weight(const struct counters *counters, unsigned timer, uint64_t period,
                                 uint64_t known, bool is_last);
