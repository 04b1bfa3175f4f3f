/* Before Linux 4.17 a SWITCH record doesn't say whether its thread could have run on. The way by
 * which the kernel came to the scheduler does. */
#pragma once

#include "host/pipeline/pipeline.h"

/* For the sample of a switch. Always false on a kernel that has the flag. */
bool preemption_shows_in(struct pipeline *pipeline, const struct recording *recording,
                         const struct record *sample);
