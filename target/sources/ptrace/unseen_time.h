/* The CPU time of threads and processes that lived between two looks, and of others' last moments.
 *
 * The kernel adds an ended thread's time to its process's clock, and an ended process's to its
 * parent's count for children. What these have beyond the samples is told as unknown time. */
#pragma once

#include "target/sources/ptrace/traced.h"

/* For a process that has just been found, with the stat of one of its threads. */
void unseen_time_begin(struct traced_process *process, const struct task_stat *stat, bool is_new);
/* After each later stat. */
void unseen_time_take_stat(struct traced_process *process, const struct task_stat *stat);
/* After a look at a thread. Tells its process's unseen time if that has added up, for which it may
 * update or remove any thread. */
void unseen_time_check(const struct traced_thread *thread);
/* Just before they leave the table. */
void unseen_time_end_thread(const struct traced_thread *thread);
void unseen_time_end_process(const struct traced_process *process);
