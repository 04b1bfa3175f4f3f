/* The codec's raw material: bytes sorted into columns by what they mean, so that deflate finds one
 * kind of symbol in each.
 *
 * Every function works in both directions. Encoding, it writes its argument and returns it.
 * Decoding, it ignores the argument and returns what it reads. So the codec is written once,
 * and the two ends can't disagree. */
#pragma once

#include <stddef.h>

#include "shared/bytes.h"

enum column {
    COLUMN_HEAD,    /* The first byte of each item. */
    COLUMN_SIZE,    /* Bit lengths. */
    COLUMN_ADDRESS, /* The first byte of each address. */
    COLUMN_RUN,     /* How many guesses were right, or words unchanged. */
    COLUMN_CHOICE,  /* What came in place of a wrong guess. */
    COLUMN_GAP,     /* Small counts: distances on a stack, and multiples of a period. */
    COLUMN_DATA,    /* Everything else, such as messages. */
    COLUMN_BITS,    /* Raw bits. */
    COLUMNS,
};

struct column_buffer {
    uint8_t *start, *at, *end;
};

struct columns {
    struct column_buffer buffers[COLUMNS];
    /* Empties every buffer, when one is full. NULL when decoding. */
    void (*spill)(struct columns *columns);
    bool failed; /* Decoding met something impossible. It reads zeros from then on. */
    uint8_t bit_count;
    uint32_t bits;
};

static inline bool columns_decoding(const struct columns *columns)
{
    return !columns->spill;
}

unsigned column_byte(struct columns *columns, enum column column, unsigned byte);
uint64_t column_number(struct columns *columns, enum column column, uint64_t number);
/* `value`, as its difference from `*last`, which it then replaces. */
uint64_t column_delta(struct columns *columns, uint64_t *last, uint64_t value);
/* The low `count` bits, for what no compressor could shorten. */
uint64_t column_bits(struct columns *columns, uint64_t bits, unsigned count);
/* A number as its bit length, in `column`, and then its bits, which no compressor could shorten. */
uint64_t column_magnitude(struct columns *columns, enum column column, uint64_t number);
/* Decoding, the result points into the buffer; it is NULL on failure. */
const uint8_t *column_bytes(struct columns *columns, const uint8_t *bytes, size_t size);
/* Pads the bits to a byte, at the end of a batch. */
void columns_align(struct columns *columns);
