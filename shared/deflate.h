/* A compressor that writes one raw deflate stream (RFC 1951), which zlib's inflate() reads.
 *
 * It has one setting, about zlib's level 4 with a window of 4 KiB, and so takes a fifth of zlib's
 * code. It allocates nothing, and touches its tables only as far as the input needs. The stream has
 * no last block. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared/huffman.h"

enum {
    DEFLATE_WINDOW = 4096,
    DEFLATE_HASH_BITS = 12,
    DEFLATE_BLOCK_TOKENS = 2048,
    DEFLATE_OUTPUT_BYTES = 1024,
    /* The two alphabets: literals, the end of a block and lengths; then distances. */
    DEFLATE_LITERALS = 288,
    DEFLATE_DISTANCES = 32,
    DEFLATE_SYMBOLS = DEFLATE_LITERALS + DEFLATE_DISTANCES,
};

/* The caller zeroes it, and fills in the first two. */
struct deflater {
    /* Gets the output, at most DEFLATE_OUTPUT_BYTES at a time. */
    void (*write)(void *context, const uint8_t *bytes, size_t size);
    void *context;

    /* Positions in the input, modulo 2^32. What lies before each is hashed, coded and received. */
    uint32_t hashed, coded, end;
    unsigned history; /* How far back a match may reach from `coded`. */
    uint32_t block_start;
    unsigned token_count, extra_bits; /* Of this block. */
    unsigned output_size, bit_count;
    uint32_t bits;
    struct huffman_symbol symbols[DEFLATE_SYMBOLS];
    uint8_t output[DEFLATE_OUTPUT_BYTES];
    /* The low bits of positions: the latest with each hash, and the one before each. They are only
     * hints, and so are never cleared. */
    uint16_t latest[1 << DEFLATE_HASH_BITS], earlier[DEFLATE_WINDOW];
    uint8_t input[2 * DEFLATE_WINDOW]; /* A ring: the window, and what is yet to be coded. */
    /* The block so far. A token is a byte, or a match's distance and length. */
    struct deflate_token {
        uint16_t distance, value;
    } tokens[DEFLATE_BLOCK_TOKENS];
};

/* Starts a new stream, and forgets what wasn't flushed. */
void deflater_restart(struct deflater *deflater);
void deflater_put(struct deflater *deflater, const uint8_t *bytes, size_t size);
/* What has been written then decodes to all that was put, as after zlib's Z_PARTIAL_FLUSH. */
void deflater_flush(struct deflater *deflater);
