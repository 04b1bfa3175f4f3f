/* Numbers and padding appended to a buffer without printf, for views that print millions of lines.
 * A width is the least, as in printf. */
#pragma once

#include <stdio.h>

#include "host/base/buffer.h"

static inline void format_char(struct buffer *out, char character)
{
    *(char *)buffer_extend(out, 1) = character;
}

static inline void format_repeat(struct buffer *out, char character, size_t count)
{
    memset(buffer_extend(out, count), character, count);
}

/* Pads what was appended since the buffer held `start` bytes. */
static inline void format_pad(struct buffer *out, size_t start, size_t width)
{
    if (out->count - start < width)
        format_repeat(out, ' ', width - (out->count - start));
}

/* These four align right. */
void format_text(struct buffer *out, const char *text, size_t width);
void format_decimal(struct buffer *out, uint64_t value, size_t width, char fill);
void format_signed(struct buffer *out, int64_t value, size_t width);
void format_hex(struct buffer *out, uint64_t value, size_t width, char fill);

/* Rounded to two decimals as printf would, with no '%'. A share of nothing is 0. */
void format_percent(struct buffer *out, uint64_t part, uint64_t whole, size_t width);
/* Seconds, padded to `width`, with six decimals or nine. */
void format_time(struct buffer *out, uint64_t nanoseconds, size_t width, bool nine_decimals);

/* The word at `index` in a list with single spaces, and its length; NULL past the end. */
const char *format_nth_word(const char *words, unsigned index, int *length);

/* Writes the buffer and empties it. A failure shows when the file is closed. */
void format_flush(struct buffer *out, FILE *file);

/* The same, but only once there is enough to be worth a write. */
static inline void format_drain(struct buffer *out, FILE *file)
{
    if (out->count >= 1 << 16)
        format_flush(out, file);
}
