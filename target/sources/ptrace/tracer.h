/* The tracer: a process of its own that takes the kernel's place. Once a period it finds the
 * threads that run, stops each for a moment, and puts a sample into the queue.
 *
 * It isn't the agent, so that a stopped thread never waits for the link, a disk or a Ctrl-Z, and so
 * that it can let every thread go in good order after the agent has been killed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the kernel lets a tracer stop that process; if not, errno says why. */
bool tracer_may_stop(int process);
/* Once the queue exists. `period` is in microseconds. Returns as fork() does to the parent. It ends
 * when the queue says so, which a SIGCHLD makes it look at. It sends one itself to wake the agent.
 */
int tracer_start(uint32_t period);
