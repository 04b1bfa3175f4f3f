/* The wire format of protocol buffers. A message is built in a buffer of its own, and then put into
 * the one around it. */
#pragma once

#include "host/base/buffer.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

static inline void put_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_add_uleb(out, field << 3 | WIRE_VARINT);
    buffer_add_uleb(out, value);
}

static inline void put_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
    buffer_add_uleb(out, field << 3 | WIRE_BYTES);
    buffer_add_uleb(out, size);
    buffer_add(out, bytes, size);
}

static inline void put_text(struct buffer *out, unsigned field, const char *text)
{
    put_bytes(out, field, text, strlen(text));
}

/* Empties `message`. */
static inline void put_message(struct buffer *out, unsigned field, struct buffer *message)
{
    put_bytes(out, field, message->items, message->count);
    message->count = 0;
}
