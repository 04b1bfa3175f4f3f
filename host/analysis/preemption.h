/* Before Linux 4.17 a SWITCH record doesn't say whether its thread could have run on. The kernel's
 * call chain into the scheduler does, if it is there and has names. */
#pragma once

#include "host/analysis/analysis.h"

enum switch_cause { SWITCH_UNKNOWN, SWITCH_BLOCKED, SWITCH_PREEMPTED };

/* Whether the recording's SWITCH records are of such a kernel. */
bool preemption_is_hidden(const struct recording *recording);
/* For the sample of a switch. */
enum switch_cause preemption_of_sample(const struct analysis_services *services,
                                       const struct recording *recording,
                                       const struct record *sample);
/* The same for a stack that is named, which may be NULL. */
enum switch_cause preemption_of_stack(const struct stack *stack);
