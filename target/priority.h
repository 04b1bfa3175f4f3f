/* How the agent is scheduled while it records. By default it goes before ordinary tasks and after
 * every real-time one, so that it can't make those late. `fifo` is the priority of -r, or 0. */
#pragma once

#include <stdbool.h>

/* Says why if it isn't. */
bool priority_is_allowed(int fifo);
/* Call it after the workload is forked, which must not inherit it. */
void priority_raise(int fifo);
/* For the slow work that follows a recording. */
void priority_leave_real_time(int fifo);
