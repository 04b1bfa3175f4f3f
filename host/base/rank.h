/* Binary search in an array of structures that begin with a uint64_t, and are sorted by it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many of the items have a key of at most `key`. */
static inline size_t rank_by_key(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define vec_rank(v, key) rank_by_key((v)->items, (v)->count, sizeof *(v)->items, key)
