/* The heap's totals and its leak suspects, as the report, the browser and the page show them. */
#pragma once

#include "host/profile/heap_summary.h"
#include "host/profile/profile.h"

/* NULL unless the profile is of `record --heap`, and has anything of it. */
const struct heap_summary *heap_summary_of(const struct profile *profile);
/* Appends lines. */
void heap_add_text(struct buffer *lines, const struct heap_summary *heap);
/* Adds the members of an object that is open. The format is in docs/heap.md. */
void heap_add_json(struct buffer *json, const struct heap_summary *heap);
/* The member "stack" of an object that is open: its frames, innermost first. */
void heap_add_stack_json(struct buffer *json, const struct stack *stack);
/* The part of that text which says what growth the suspects may leave out. */
void heap_add_doubts(struct buffer *lines, const struct heap_summary *heap);
