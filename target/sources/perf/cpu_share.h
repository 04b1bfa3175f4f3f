/* Keeps the agent to its share of the CPU, where the user has asked for no rate. On whole CPUs it
 * lowers the kernel's rate. That can't be done for the children that have inherited an event, so
 * there it takes only some of the timer's samples, which get the weight of the others. */
#pragma once

#include "target/sources/perf/counters.h"

void cpu_share_start(struct counters *counters);
/* After each drain. */
void cpu_share_check(void);
/* False if the sample is to be left out. Else `*period` gains the weight of those that were. */
bool cpu_share_takes(unsigned event, uint64_t *period);
