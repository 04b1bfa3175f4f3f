/* Whether a PMU really delivers samples. With a miswired interrupt it opens and counts as if all
 * were well, so the only test is to sample ourselves. */
#pragma once

#include "target/cpu_list.h"

enum { PMU_WORKS = 0, PMU_SILENT = -1 };

/* Tries cycles on each of `cpus` that we may run on. Returns one of the above, or the errno with
 * which the event was refused. It takes well under a millisecond a CPU if all is well, and under a
 * second if not. */
int pmu_selftest(const struct cpu_list *cpus);
