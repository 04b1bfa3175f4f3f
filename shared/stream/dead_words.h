/* Drops those words of a stack that the frame rules show to be of no use to an unwinder.
 *
 * It is for x86, where a call pushes its return address. The caller's frame then starts right above
 * that, whatever was called. So the rule of each word that may be a return address says where the
 * next one must be, and a word is dead if none is there. On other CPUs that takes the callee's rule
 * too, which is the one that is lacking. */
#pragma once

#include "shared/stream/frame_walk.h"

/* For `lean_cpu.drop_dead_words`. It looks at the positions below `end`, and keeps `trusted`.
 * Returns how many pointers to code it has dropped. */
unsigned dead_words_drop(struct frame_rules *rules, const struct lean_view *view,
                         struct walked_stack *walked, uint32_t end, uint32_t trusted);
