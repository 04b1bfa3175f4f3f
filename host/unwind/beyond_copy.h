/* Goes on where the stack copy ends, by the kernel's own walk along frame pointers. An agent on
 * x86-64 sends that chain with a lean stack if it leads out of the copy: to the frames of a deep
 * stack, from a signal stack, or from Go's system stack to the goroutine's. */
#pragma once

#include "host/unwind/walk.h"

/* The walk has stopped at the stack's last frame, for the reason in `stack->end`. `frame_pointer`
 * is the sampled one. Adds only callers that the chain is sure to have right, and says whether
 * there were any. */
bool walk_beyond_copy(struct stack_walk *walk, const struct record *sample, uint64_t frame_pointer,
                      struct unwound_stack *stack);
