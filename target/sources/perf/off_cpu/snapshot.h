/* A sample of a blocked thread, made from /proc without waking it. The kernel shows only the stack
 * pointer and the program counter there, so the other registers are 0. */
#pragma once

#include "target/sources/perf/counters.h"
#include "target/sources/perf/off_cpu/threads.h"

/* The state letter of /proc, as 'R' or 'Z'; 0 if the thread is gone. */
char snapshot_state(const struct watched_thread *thread);
/* Makes a sample of that event in `room`, but for its time. NULL if no stack can be read. */
const struct sample_start *snapshot_take(const struct counters *counters, unsigned event,
                                         const struct watched_thread *thread, void *room);
