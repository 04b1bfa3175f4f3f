/* Finds the frame of an address in a frame store: by the function cache, then by the index's
 * tables, and only then by naming it. It runs for each address of each sample. */
#pragma once

#include "host/profile/frame_store.h"

/* The transient frames so far are no longer in use. */
void frame_lookup_begin_sample(struct frame_store *store);
/* `mapping` is NULL for an address outside any. */
struct interned_frame *frame_lookup_address(struct frame_store *store,
                                            const struct mapping *mapping, uint64_t ip, bool kernel,
                                            bool is_return);
/* Starts to load what frame_lookup_address() will read first. */
void frame_lookup_prefetch(const struct frame_store *store, const struct mapping *mapping,
                           uint64_t ip, bool kernel, bool is_return);

/* A sampled address, and its function if that is quick to find. */
struct leaf_lookup {
    const struct mapping *mapping; /* NULL for no look-up. */
    uint64_t ip;
    bool kernel;
    struct interned_frame *function; /* The result, or NULL. */
    uint64_t key;
    uint64_t serial; /* The caller's, to tell whether the mapping still holds. */
};

enum { LEAVES_AT_ONCE = 32 };

/* Looks up at most LEAVES_AT_ONCE addresses, faster than one by one. It changes nothing. */
void frame_lookup_leaves(const struct frame_store *store, struct leaf_lookup *lookups,
                         size_t count);
/* What frame_lookup_address() would give, for a look-up that has found a function. */
struct interned_frame *frame_lookup_found_leaf(struct frame_store *store,
                                               const struct leaf_lookup *lookup);
