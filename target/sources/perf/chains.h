/* The call chains that the kernel walks by frame pointers. */
#pragma once

#include "target/kernel.h"

/* Puts the kernel's limit on a chain's length into the attributes, where the kernel allows that.
 * It changes no chain, but tells the desk which of them were cut. */
void chains_state_limit(struct perf_event_attr *attr);
