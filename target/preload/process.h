/* Joins a process to the recording, follows it through fork(), and tells the agent of its mappings:
 * by the time that the agent looks, it may be gone. Functions may change errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Where the main thread's frames end; or 0. */
extern uintptr_t process_stack_top;

/* Does nothing after the first time. False if it is too early to tell whether we are recorded. */
bool process_attach(void);
void process_follow_forks(void);
/* The caller's thread id; or 0 in a child of vfork() or clone(), whose samples are left out. */
uint32_t process_own_thread(void);
/* Comes before each sample. False if the agent can't be told of this process yet. */
bool process_announce(uint32_t thread);
/* Sends the mappings as SLOT_EXITING or SLOT_UNLOADING, if the agent knows of this process. */
void process_report(unsigned kind);

#pragma GCC visibility pop
