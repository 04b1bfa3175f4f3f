/* Follows a sample's frames by the desk's rules, to choose the registers and words to send.
 *
 * Where a frame has no rule, nobody can say which word is its return address. All that the filter
 * of lean.h keeps is then sent, from the leaf up to where the rules are seen to hold again. On x86,
 * dead_words.h drops some of that, and goroutine_frames.h does without rules. */
#pragma once

#include "shared/stream/frame_rules.h"
#include "shared/stream/lean.h"

enum { WALKED_WORDS_MAX = 1 << 14 };

struct walked_stack {
    uint32_t ruled_frames; /* From the leaf up, before one had no rule. */
    bool lacks_rule;
    bool has_root;                         /* Else it ends with the copy. */
    uint64_t registers;                    /* A bit for each to send, beside SP and the PC. */
    uint32_t count;                        /* No word from this position on is to be sent. */
    uint32_t words[WALKED_WORDS_MAX / 32]; /* A bit for each to send. */
};

static inline void walked_stack_mark(struct walked_stack *walked, uint32_t position)
{
    walked->words[position / 32] |= 1U << position % 32;
    if (position >= walked->count)
        walked->count = position + 1;
}

/* False if a walk spares nothing. Pass the same `walked` each time, zeroed at first: only what
 * the last walk has marked is cleared. */
bool frame_walk(struct frame_rules *rules, const struct lean_view *view,
                struct walked_stack *walked);
