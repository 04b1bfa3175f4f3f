/* Before Linux 4.17 a SWITCH record doesn't say whether its thread could have run on. The kernel's
 * call chain into the scheduler does. */
#pragma once

#include "host/analysis/analysis.h"

/* For the sample of a switch. Always false on a kernel that has the flag. */
bool preemption_shows_in(const struct analysis_services *services,
                         const struct recording *recording, const struct record *sample);
/* The same for a stack that is named, on any kernel. */
bool preemption_shows_in_stack(const struct stack *stack);
