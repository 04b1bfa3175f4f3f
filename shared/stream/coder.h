/* The entropy coder under the codec. Its output for a batch of items has three parts: flags, bits
 * that no model could predict, and bytes for deflate. Flags go through an adaptive binary
 * arithmetic coder, so one that was well predicted costs a small fraction of a bit. Symbols and
 * numbers are made of flags and bits.
 *
 * Every function works in both directions. Encoding, it writes its argument and returns it.
 * Decoding, it ignores the argument and returns what it reads. So the codec is written once,
 * and the two ends can't disagree. The exceptions are its pairs of put_ and take_ or get_
 * functions, which must be changed together. */
#pragma once

#include <stddef.h>

#include "shared/bytes.h"

enum coder_part { PART_FLAGS, PART_BITS, PART_DATA, CODER_PARTS };

struct coder_buffer {
    uint8_t *start, *at, *end;
};

struct coder {
    struct coder_buffer buffers[CODER_PARTS];
    /* Empties a buffer that is full. NULL when decoding. */
    void (*spill)(struct coder *coder, enum coder_part part);
    uint32_t low, high; /* The interval that the flags so far have left. */
    uint32_t point;     /* The decoder's: where in it the encoder ended up. */
    uint32_t bits;      /* Of PART_BITS: `bit_count` that wait to be written or used. */
    uint8_t bit_count;
    uint8_t overrun; /* How far the decoder has read beyond the flags. */
    bool failed;     /* Decoding met something impossible. */
};

/* The chance that a flag is set, which code_flag() updates at each use. Zero means even odds and no
 * uses yet, so zeroed memory is a fresh model. */
typedef uint16_t probability;

/* A number goes as its bit length and the bit below its leading 1, which are modelled, and then its
 * other bits as they are. */
struct number_model {
    probability is_zero, is_negative, lengths[64], second_bits[32];
};

enum { GUESS_BITS = 9 };

/* For code_guess(): `is_right` by the trust in the guess, and `others` for a symbol that it
 * missed. */
struct guess_model {
    probability is_right[4], others[1 << GUESS_BITS];
};

/* The agent is built with this as 0, and so has none of the decoder's code. */
#ifndef CODER_CAN_DECODE
#define CODER_CAN_DECODE 1
#endif

static inline bool coder_is_decoding(const struct coder *coder)
{
    return CODER_CAN_DECODE && !coder->spill;
}

/* Around each batch. A decoder's buffers are set first. */
void coder_begin(struct coder *coder);
void coder_end(struct coder *coder);

bool code_flag(struct coder *coder, probability *chance, bool flag);
/* A symbol of `count` bits, by a tree of 2^count probabilities. */
unsigned code_symbol(struct coder *coder, probability *tree, unsigned count, unsigned symbol);
/* `*guess` is what came last time in the same situation, and is kept up to date. It starts as 0. */
unsigned code_guess(struct coder *coder, struct guess_model *model, uint16_t *guess,
                    unsigned symbol);
uint64_t code_number(struct coder *coder, struct number_model *model, uint64_t number);
/* A difference, which may be negative. */
uint64_t code_signed(struct coder *coder, struct number_model *model, uint64_t number);
/* `value`, as its difference from `*last`, which it then replaces. */
uint64_t code_change(struct coder *coder, struct number_model *model, uint64_t *last,
                     uint64_t value);
/* The low `count` bits. */
uint64_t code_bits(struct coder *coder, unsigned count, uint64_t bits);
/* Bytes for deflate. Decoding, the result points into the buffer; it is NULL on failure. */
const uint8_t *code_data(struct coder *coder, const uint8_t *bytes, size_t size);
/* A number as LEB128 in the bytes for deflate, for one that tends to repeat with its neighbours. */
uint64_t code_data_number(struct coder *coder, uint64_t number);
