/* Keeps the agent to its share of the CPU, where the user has asked for no rate. It takes only some
 * of the timer's samples, and those have the weight of the others, as samples of a lower rate do.
 * The kernel's own rate can't be changed for the children that have inherited an event. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void cpu_share_start(void);
/* After each drain. */
void cpu_share_check(void);
/* False if the sample is to be left out. Else `*period` gains the weight of those that were. */
bool cpu_share_takes(unsigned event, uint64_t *period);
