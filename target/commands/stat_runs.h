/* The runs of `stat -r`, and their means. */
#pragma once

#include "target/commands/stat_saved.h"

/* Of `count` events, whose counts have been scaled. At most STAT_RUNS_MAX times. */
void stat_runs_add(const struct stat_totals *run, unsigned count);
/* Puts the means and the spreads into `totals`, and returns the spread of the elapsed time. */
uint32_t stat_runs_average(struct stat_totals *totals, unsigned count);
