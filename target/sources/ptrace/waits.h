/* --off-cpu. The time between two looks at a thread goes to the state that the second finds it in,
 * and is sent as accounts (shared/thread_time.h). Without that option the functions do nothing. */
#pragma once

#include "target/sources/ptrace/output.h"

void waits_begin(struct traced_thread *thread);
/* After each look. `is_fresh` if its stat has just been read; else it hasn't run. */
void waits_take_look(struct traced_thread *thread, uint32_t elapsed, bool was_runnable,
                     bool is_fresh);
/* At a stop that waits_take_look() has asked for. */
void waits_take_stop(struct traced_thread *thread, const struct stop *stop);
/* After any stop. `had_wait_stack` is as it was before that. */
void waits_after_stop(struct traced_thread *thread, enum hold_outcome outcome, bool had_wait_stack);
/* Around a sample of the timer, while the queue has room. */
void waits_before_run(struct traced_thread *thread);
void waits_after_run(struct traced_thread *thread, const struct sample_request *sample);
/* While the queue has room. */
void waits_end(struct traced_thread *thread);
