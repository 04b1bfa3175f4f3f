/* Writes text that has holes, which other threads fill. The caller appends to a buffer of its own,
 * and leaves a hole for each part that is costly and depends on nothing that changes. */
#pragma once

#include <stdio.h>

#include "host/base/buffer.h"

struct hole_type {
    /* Appends the hole's text. It runs on several threads at once. */
    void (*fill)(const void *context, struct buffer *out, const void *hole);
    size_t size;
};

struct parallel_text;

/* `threads` includes the caller's. With one, a hole is filled as soon as it is added. */
struct parallel_text *parallel_text_create(struct buffer *text, FILE *file,
                                           const struct hole_type *type, const void *context,
                                           unsigned threads);
/* Flushes, too. */
void parallel_text_destroy(struct parallel_text *writer);
/* At the end of the text so far. The hole is copied. */
void parallel_text_add_hole(struct parallel_text *writer, const void *hole);
/* Empties the buffer, and has the text filled and written. */
void parallel_text_submit(struct parallel_text *writer);
/* The same, but only once there is enough to be worth it. */
void parallel_text_drain(struct parallel_text *writer);
/* Submits, and waits until the file has it all. */
void parallel_text_flush(struct parallel_text *writer);
