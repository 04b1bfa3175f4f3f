/* The coder's parts, batch by batch, as bytes of the stream. A segment starts at a key packet with
 * the stream's version, and is a row of pieces. A piece is a number, which is its size and its
 * kind, and then bytes of one part. Those of the data are one raw deflate stream for the whole
 * segment. */
#pragma once

#include <zlib.h>

#include "shared/stream/codec.h"

/* A piece's kind is its enum coder_part, or this for the flags that end a batch. */
enum { PIECE_LAST = CODER_PARTS, PIECE_KIND_BITS = 2 };
enum { PACKER_BUFFER_BYTES = 1024, PACKER_DEFLATE_MEMORY = 40 << 10 };
/* A batch has a byte for this many items, and for this many bytes of stack copies, however well it
 * was predicted. So a reader can refuse a stream that would expand without end. */
enum { ITEMS_FOR_A_BYTE = 4, COPIED_BYTES_FOR_A_BYTE = 16384 };

struct packer {
    struct codec codec; /* First, so that its coder leads back here. */
    void (*emit)(const uint8_t *bytes, size_t size);
    size_t spilled[CODER_PARTS]; /* Of this batch. */
    z_stream deflater;
    size_t deflate_used;
    _Alignas(16) uint8_t deflate_memory[PACKER_DEFLATE_MEMORY];
    uint8_t buffers[CODER_PARTS][PACKER_BUFFER_BYTES];
};

/* For a zeroed packer. False if zlib wants more memory than there is here. */
bool packer_init(struct packer *packer, struct board_code *board,
                 void (*emit)(const uint8_t *bytes, size_t size));
/* Starts a segment, and forgets a batch that wasn't flushed. */
void packer_restart(struct packer *packer);
bool packer_is_empty(const struct packer *packer);
/* True when it is time to flush. */
bool packer_is_full(const struct packer *packer);
/* Ends the batch. What was emitted then decodes whole. */
void packer_flush(struct packer *packer);
