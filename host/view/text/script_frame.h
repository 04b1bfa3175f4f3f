/* A frame's part of a line of `phost script`. Most of its text is these, so they are described on
 * one thread, which may ask the objects, and printed on any. */
#pragma once

#include "host/profile/stacks.h"
#include "host/view/common/parallel_text.h"

struct script_frame {
    const struct symbol *symbol; /* Or NULL. */
    const struct object *object; /* Or NULL. */
    uint64_t address, offset;    /* As in struct frame; but an inlined call's `address` is that
                                    within its function. */
    unsigned fields;
    bool is_chain_line; /* A whole line, which begins with the offset. */
    bool is_incomplete; /* It is call_frame_incomplete. */
};

/* For holes that are a struct script_frame. */
extern const struct hole_type script_frame_hole;

void script_frame_init(struct script_frame *printed, const struct frame *frame, unsigned fields,
                       bool has_inlines);
void script_frame_print(struct buffer *out, const struct script_frame *printed);
