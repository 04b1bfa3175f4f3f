/* Follows a goroutine's stack on x86-64 by its frame pointers, which takes no rules.
 *
 * The filter of lean.h does badly there. Such a stack lies in Go's heap, so pointers to objects
 * pass for pointers into it, and most of a copy is of other goroutines' stacks. */
#pragma once

#include "shared/stream/frame_walk.h"

/* For `lean_cpu.mark_goroutine`. Marks what the desk needs of the positions from `from` on. False,
 * with nothing marked, unless the frame pointers lead to a goroutine's root within the copy. */
bool goroutine_frames_mark(struct frame_rules *rules, const struct lean_view *view,
                           struct walked_stack *walked, uint32_t from);
