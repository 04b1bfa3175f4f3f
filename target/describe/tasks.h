/* The names and the code mappings of tasks that are already running, from /proc. */
#pragma once

#include <stdbool.h>

/* Whether a process is among those that are being recorded. */
void tasks_mark(unsigned pid, bool is_ours);
/* Begins again with the first of our processes, or of all. */
void tasks_restart(bool all);
/* Sends at most one record. False if there is nothing more to do. */
bool tasks_step(void);
