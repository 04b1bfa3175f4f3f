/* What the desk is owed of each thread's time, and the records that pay it. While the link keeps
 * up, the desk follows a thread by its SWITCH records and nothing is owed. Otherwise we add up its
 * time here, and tell it at a rate that the link can carry. A refused record only delays that. */
#pragma once

#include "target/sources/perf/counters.h"
#include "target/sources/perf/off_cpu/threads.h"

/* The time of the records that are synthesized. It never falls. */
extern uint64_t accounts_now;

void accounts_init(const struct counters *counters, unsigned off_cpu_event);
/* A wait of this length is worth a sample of its own, at the link's present load. */
uint64_t accounts_step(void);
/* How many threads have short waits that are being sampled. */
void accounts_set_sampled_threads(unsigned count);

/* Books the thread's time up to `time`, and puts it in a new state. */
void accounts_enter(struct watched_thread *thread, unsigned state, uint64_t time);
/* Keeps a sample as the stack of the thread's present wait. False if there is no room. */
bool accounts_hold(struct watched_thread *thread, const struct sample_start *sample);
/* The desk names a stack by the mappings that it has when the sample comes. So before those change,
 * the stacks of past waits are sent, or else given up. */
void accounts_release_stacks(struct watched_thread *thread, bool still_valid);
/* Has the desk follow a thread that runs, or whose wait has a stack. */
void accounts_hand_over(struct watched_thread *thread);
/* Says again that the thread waits, for a desk that gets none of the earlier records. */
void accounts_restate_wait(struct watched_thread *thread);
/* For a thread that has no entry. From only some of its switches the desk would make up times. */
void accounts_leave_out(int process, int id);
/* Before and after a sample of the timer is sent. */
void accounts_before_timer(struct watched_thread *thread);
void accounts_after_timer(struct watched_thread *thread);
/* Ends a thread at `time`, unless it has ended, and pays as much of the rest as the link takes. */
void accounts_close(struct watched_thread *thread, uint64_t time);
