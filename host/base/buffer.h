/* A growable run of bytes, for building text or binary output. A zeroed one is empty; release it
 * with vec_deinit(), and empty it by setting `count` to 0. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/vec.h"

struct buffer {
    char *items;
    size_t count, capacity;
};

/* Appends `size` unset bytes, and returns where they are. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    vec_reserve(buffer, buffer->count + size + 1);
    buffer->count += size;
    return buffer->items + buffer->count - size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* An integer of 1, 2, 4 or 8 bytes. */
void buffer_add_int(struct buffer *buffer, uint64_t value, unsigned size, bool big_endian);
void buffer_add_uleb(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a string, valid until the next change. */
char *buffer_text(struct buffer *buffer);
