/* Leaves frames of code that was made at run time, where frame pointers don't. */
#pragma once

#include "host/unwind/walk.h"

/* Each moves to the caller. False if the frame is not of its kind, or gives no plausible one. */

/* By what a perf map or a jitdump says of the function. It is surer than a frame pointer, which a
 * stub leaves as its caller had it. */
bool walk_leave_named_jit(struct stack_walk *walk);
/* For compiled code that runs in the frame of its interpreter, as LuaJIT's traces do. Also for the
 * interpreter's own routines that a trace leads to, whose CFI doesn't know of the trace's slots. */
bool walk_leave_trace(struct stack_walk *walk);
