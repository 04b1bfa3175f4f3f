/* Works out the system call that makes up for one that a stop may have cut short.
 *
 * Nobody can tell whether a short count is the stop's doing. So the rest is asked for only where
 * the call would have gone on anyway, or where asking again returns at once. */
#pragma once

#include "target/sources/ptrace/registers.h"

/* Turns `call`, whose result is the sum so far, into the next one to make. False if there is none.
 */
bool repair_plan(int thread, const struct registers *registers, struct system_call *call);
/* Writes those of the planned call's arguments that go on the stack. */
void repair_put_stack_arguments(int thread, const struct registers *registers,
                                const struct system_call *call);
