/* The codec's columns, batch by batch, through deflate. A segment starts at a key packet with the
 * stream's version, and is one raw deflate stream of chunks. A chunk is a byte that says whether
 * the batch goes on, the size of each column, and the columns. */
#pragma once

#include <zlib.h>

#include "shared/stream/codec.h"

enum { PACKER_COLUMN_BYTES = 4096, PACKER_DATA_BYTES = 16384, PACKER_DEFLATE_MEMORY = 56 << 10 };

struct packer {
    struct codec codec; /* First, so that its columns lead back here. */
    void (*emit)(const uint8_t *bytes, size_t size);
    bool spilled;
    z_stream deflater;
    size_t deflate_used;
    _Alignas(16) uint8_t deflate_memory[PACKER_DEFLATE_MEMORY];
    uint8_t buffers[(COLUMNS - 1) * PACKER_COLUMN_BYTES + PACKER_DATA_BYTES];
};

/* For a zeroed packer. False if zlib wants more memory than there is here. */
bool packer_init(struct packer *packer, void (*emit)(const uint8_t *bytes, size_t size));
/* Starts a segment, and forgets a batch that wasn't flushed. */
void packer_restart(struct packer *packer);
bool packer_is_empty(const struct packer *packer);
/* True when it is time to flush. */
bool packer_is_full(const struct packer *packer);
/* Ends the batch. What was emitted then decodes whole. */
void packer_flush(struct packer *packer);
