/* Numbers and padding appended to a buffer without printf, for views that print millions of lines.
 * A width is the least, as in printf. */
#pragma once

#include <stdio.h>

#include "host/base/buffer.h"
#include "shared/bytes.h"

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

/* The format_put_ functions write where the caller has made room, and return the end. */
static inline char *format_put_bytes(char *at, const void *bytes, size_t size)
{
    return (char *)memcpy(at, bytes, size) + size;
}

enum { FORMAT_HEX_ROOM = 16 };

static inline size_t format_hex_length(uint64_t value)
{
    return (size_t)(67 - __builtin_clzll(value | 1)) / 4;
}

/* Spreads the nibbles over a word's bytes, and makes digits of them all at once. */
static inline void format_put_eight_hex_digits(char *at, uint32_t value)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = value;

    word = (word | word << 16) & 0x0000ffff0000ffff;
    word = (word | word << 8) & 0x00ff00ff00ff00ff;
    word = (word | word << 4) & 15 * ones;

    uint64_t is_letter = (word + 6 * ones) >> 4 & ones;

    word += '0' * ones + ('a' - '0' - 10) * is_letter;
    word = NATIVE_BIG_ENDIAN ? word : __builtin_bswap64(word);
    memcpy(at, &word, sizeof word);
}

/* It may overwrite FORMAT_HEX_ROOM bytes, however few the digits are. */
static inline char *format_put_hex(char *at, uint64_t value)
{
    size_t length = format_hex_length(value);

    value <<= 64 - 4 * length;
    format_put_eight_hex_digits(at, (uint32_t)(value >> 32));
    if (length > 8)
        format_put_eight_hex_digits(at + 8, (uint32_t)value);
    return at + length;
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
/* Writes only those decimals, so that they stop at `end`. */
void format_decimals_before(char *end, uint64_t nanoseconds, bool nine_decimals);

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
