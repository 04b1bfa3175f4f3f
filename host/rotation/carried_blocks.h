/* Under --heap a block may outlive many files. Each file begins with the samples of the blocks that
 * are live, with each process's RSS, and with what isn't covered. Without the blocks a cache that
 * only renews its entries would seem to grow. A zeroed one is empty. */
#pragma once

#include "host/rotation/carried_sample.h"

struct carried_blocks {
    struct table blocks, residents; /* By slot, and by pid. */
    struct table uncovered;         /* By pid and reason. */
    struct carried_sample last;     /* Tells the next file which serial number to expect. */
    uint64_t next_serial, now;
    uint64_t gaps; /* In the serial numbers. */
};

/* `lean` is a sample's stack, or NULL. */
void carried_blocks_take(struct carried_blocks *carried, const struct record *record,
                         const struct lean_stack *lean);
/* As carried_sample_forget_code(), for a process's blocks. */
void carried_blocks_forget_code(struct carried_blocks *carried, const struct recording *recording,
                                int32_t pid, const range_set *replaced);
void carried_blocks_write(const struct carried_blocks *carried, const struct recording *recording,
                          struct journal *journal);
void carried_blocks_deinit(struct carried_blocks *carried);
