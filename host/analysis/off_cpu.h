/* Time off the CPU, as events in nanoseconds. A wait has the stack of the sample taken as its
 * thread left the CPU, and lasts until the SWITCH record that brings the thread back. It counts as
 * "blocked" or "preempted", and with the timer's samples, "on-cpu", as "wall-time".
 *
 * Where the link can't carry every switch, the agent adds up a thread's time and tells it in
 * accounts: see shared/thread_time.h. */
#pragma once

#include "host/pipeline/pipeline.h"
#include "host/profile/stack_store.h"

struct off_cpu;

/* `lasts` says that the sample stands for the time from `time` to `time + period`. */
typedef void off_cpu_emit_fn(void *context, struct resolved_sample *sample, bool lasts);

/* Gives a sample the task and the stack of its record. */
typedef void off_cpu_resolve_fn(void *context, struct resolved_sample *sample);

/* NULL if the recording wasn't made with --off-cpu. Else adds the derived events to it. The
 * pipeline is the context of both functions. */
struct off_cpu *off_cpu_create(struct recording *recording, off_cpu_emit_fn *emit,
                               off_cpu_resolve_fn *resolve, struct pipeline *pipeline);
void off_cpu_destroy(struct off_cpu *off_cpu);

void off_cpu_take_sample(struct off_cpu *off_cpu, const struct resolved_sample *sample,
                         const struct thread *thread);
/* Any record but a sample. */
void off_cpu_take_record(struct off_cpu *off_cpu, const struct record *record);
/* Emits the waits that still go on, as far as the last record. */
void off_cpu_flush(struct off_cpu *off_cpu);
/* Moves what the waits refer to into another store. */
void off_cpu_move(struct off_cpu *off_cpu, struct stack_store *store);
