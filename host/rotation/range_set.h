/* A set of addresses, for finding what later mappings or functions have left of earlier ones.
 * A zeroed one is empty; release it with vec_deinit(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "host/base/vec.h"

struct closed_range {
    uint64_t start, last;
};

/* Sorted. Its ranges neither overlap nor touch. */
typedef VEC(struct closed_range) range_set;

/* One that would pass the top, or has the length 0, ends at the top. */
static inline struct closed_range range_from(uint64_t start, uint64_t length)
{
    uint64_t last = start + length - 1;

    return (struct closed_range){start, last < start || !length ? UINT64_MAX : last};
}

bool range_set_holds(const range_set *set, struct closed_range range);
bool range_set_overlaps(const range_set *set, struct closed_range range);
void range_set_add(range_set *set, struct closed_range range);
