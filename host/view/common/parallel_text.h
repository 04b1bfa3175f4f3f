/* Writes text that has holes, which other threads fill. The caller appends to a buffer of its own,
 * and leaves a hole for each part that is costly and depends on nothing that changes. */
#pragma once

#include <stdio.h>

#include "host/base/buffer.h"

enum { TEXT_PIECE_SIZE = 128 << 10 };

struct hole_type {
    /* Appends the hole's text. It runs on several threads at once. */
    void (*fill)(const void *context, struct buffer *out, const void *hole);
    size_t size;
    /* Shown a hole some time before it is filled. May be NULL. */
    void (*prefetch)(const void *hole);
};

struct parallel_text {
    struct buffer *text;
    struct buffer holes;
    VEC(size_t) positions; /* Of the holes, in the text. */
    size_t hole_size;
    struct piece_writer *pieces;
};

/* `threads` includes the caller's. With one, the holes are filled as the text is submitted. */
struct parallel_text *parallel_text_create(struct buffer *text, FILE *file,
                                           const struct hole_type *type, const void *context,
                                           unsigned threads);
/* Flushes, too. */
void parallel_text_destroy(struct parallel_text *writer);
/* Empties the buffer, and has the text filled and written. */
void parallel_text_submit(struct parallel_text *writer);
/* Submits, and waits until the file has it all. */
void parallel_text_flush(struct parallel_text *writer);

/* At the end of the text so far. Returns the hole, for the caller to describe before the next. */
static inline void *parallel_text_add_hole(struct parallel_text *writer)
{
    vec_push(&writer->positions, writer->text->count);
    return buffer_extend(&writer->holes, writer->hole_size);
}

/* Submits, but only once there is enough to be worth it. */
static inline void parallel_text_drain(struct parallel_text *writer)
{
    if (writer->text->count + writer->holes.count >= TEXT_PIECE_SIZE)
        parallel_text_submit(writer);
}
