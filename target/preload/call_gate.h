/* A seccomp filter may kill a process for any system call that its program doesn't make itself. So
 * once the library has attached, it makes calls only between call_gate_enter() and _leave(). */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* False once the gate is closed. It may be nested. */
bool call_gate_enter(void);
void call_gate_leave(void);
/* Waits for the threads that are inside. It may change errno. */
void call_gate_close(void);
/* In the child of a fork, which has none of the other threads. */
void call_gate_forget_threads(void);

#pragma GCC visibility pop
