/* Joins a process to the recording, follows it through fork(), and tells the agent of its mappings:
 * by the time that the agent looks, it may be gone. Functions may change errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/heap_record.h"

#pragma GCC visibility push(hidden)

/* Where the main thread's frames end; or 0. */
extern uintptr_t process_stack_top;

/* Does nothing after the first time. False if it is too early to tell whether we are recorded. */
bool process_attach(void);
void process_follow_forks(void);
/* False if the process isn't recorded, or no longer. Otherwise call_gate_leave() must follow. */
bool process_enter(void);
/* Sends the mappings as SLOT_EXITING or SLOT_UNLOADING, if the agent knows of this process. */
void process_report(unsigned kind);
/* Tells the agent, once for each reason. */
void process_report_uncovered(enum heap_uncovered_reason reason);
/* Before a seccomp filter: this process and the programs that it starts make no further calls. */
void process_stop_sampling(void);

/* The rest come after process_enter(). */
/* By the environment and the rights that a dynamic program would inherit. */
bool process_child_can_attach(void);
bool process_can_read(uintptr_t address);
/* The caller's thread id; or 0 if it isn't known whose memory that has. */
uint32_t process_own_thread(void);
/* Comes before each sample. False if the agent can't be told of this process yet. */
bool process_announce(uint32_t thread);
/* Comes with each sampled block. */
void process_note_block(void);

#pragma GCC visibility pop
