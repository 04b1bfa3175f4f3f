/* Binary search in an array of structures that begin with a uint64_t, and are sorted by it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many of the items have a key of at most `key`. */
static inline size_t rank_by_key(const void *items, size_t count, size_t item_size, uint64_t key)
{
    const char *bytes = items;
    size_t low = 0;

    /* With no branch to mispredict, and both next steps on their way from memory. */
    for (size_t left = count; left > 1; left -= left / 2) {
        __builtin_prefetch(bytes + (low + left / 4) * item_size);
        __builtin_prefetch(bytes + (low + left / 2 + left / 4) * item_size);
        low += *(const uint64_t *)(bytes + (low + left / 2) * item_size) <= key ? left / 2 : 0;
    }
    return low + (count && *(const uint64_t *)(bytes + low * item_size) <= key);
}

#define vec_rank(v, key) rank_by_key((v)->items, (v)->count, sizeof *(v)->items, key)
