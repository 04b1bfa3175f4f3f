/* Each thread's CPU time, and the samples that carry it.
 *
 * Every kernel gives another process's CPU time exactly, but its threads' only in steps of 10 ms.
 * So the process's time is shared out among the threads that were seen to be runnable, and each
 * thread's sum is kept within a few steps of what /proc says. */
#pragma once

#include "target/sources/ptrace/output.h"

/* Brings the process's clock up to date. */
void cpu_time_read_clock(struct traced_process *process);
/* For a thread that was running before we came, whose stat has been read. */
void cpu_time_begin(struct traced_thread *thread);
/* After the clock and the thread's stat have been read. */
void cpu_time_update(struct traced_thread *thread, bool is_sampled);
/* Gives a sample the time since the thread's last one. `registers` may be NULL. */
void cpu_time_sample(struct traced_thread *thread, enum sample_place place,
                     const struct registers *registers);
/* Time that no stop has met, of a thread that doesn't run now, is given up as unknown once it is
 * more than this. */
void cpu_time_give_up(struct traced_thread *thread, uint32_t tolerated);
