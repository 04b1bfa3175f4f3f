/* Under --heap a block may outlive many files. Each file begins with the samples of the blocks that
 * are live, and with each process's RSS. Without them a cache that only renews its entries would
 * seem to grow. A zeroed one is empty. */
#pragma once

#include "host/rotation/carried_sample.h"

struct carried_blocks {
    struct table blocks, residents; /* By slot, and by pid. */
    struct carried_sample last;     /* Tells the next file which serial number to expect. */
    uint64_t next_serial, now;
    uint64_t gaps; /* In the serial numbers. */
};

/* `lean` is a sample's stack, or NULL. */
void carried_blocks_take(struct carried_blocks *carried, const struct record *record,
                         const struct lean_stack *lean);
void carried_blocks_write(const struct carried_blocks *carried, const struct recording *recording,
                          struct journal *journal);
void carried_blocks_deinit(struct carried_blocks *carried);
