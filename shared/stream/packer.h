/* Writes the coder's three parts (coder.h) to the stream, for the encoder.
 *
 * A *batch* is the items between two flushes. A *segment* is the batches from one key packet to the
 * next: the stream's version byte, and then pieces. A *piece* is a varint that holds its size and
 * its kind, and then that many bytes of one part. The pieces of PART_DATA make up one raw deflate
 * stream for the whole segment. */
#pragma once

#include "shared/deflate.h"
#include "shared/stream/codec.h"

/* A piece's kind is its enum coder_part, or this for the flags that end a batch. */
enum { PIECE_LAST = CODER_PARTS, PIECE_KIND_BITS = 2 };
enum { PACKER_BUFFER_BYTES = 1024 };
/* A batch is padded to at least one byte for this many items, and for this many bytes of stack
 * copies, however well it was predicted. So a reader can refuse a stream that would expand without
 * end. */
enum { ITEMS_FOR_A_BYTE = 4, COPIED_BYTES_FOR_A_BYTE = 16384 };

struct packer {
    struct codec codec; /* First, so that spill() can cast its coder to the packer. */
    void (*emit)(const uint8_t *bytes, size_t size);
    size_t spilled[CODER_PARTS]; /* Of this batch. */
    uint8_t buffers[CODER_PARTS][PACKER_BUFFER_BYTES];
    struct deflater deflater;
};

/* For a zeroed packer. */
void packer_init(struct packer *packer, struct board_code *board,
                 void (*emit)(const uint8_t *bytes, size_t size));
/* Starts a segment, and forgets a batch that wasn't flushed. */
void packer_restart(struct packer *packer);
bool packer_is_empty(const struct packer *packer);
/* The bytes of this batch's flags and bits, which is nearly all that its samples take. */
size_t packer_coded_size(const struct packer *packer);
/* True when it is time to flush. */
bool packer_is_full(const struct packer *packer);
/* Ends the batch. What was emitted then decodes whole. */
void packer_flush(struct packer *packer);
