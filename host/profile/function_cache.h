/* Finds the function at an offset in one step: an array has an entry for each 16 bytes of the code
 * that was hit. It is a cache, and may lack any part of what was added. A zeroed one is empty. */
#pragma once

#include "host/base/table.h"

enum {
    GRANULE_BITS = 4,
    GRANULE_MASK = (1 << GRANULE_BITS) - 1,
    FUNCTION_REGION_BITS = 12,
    GRANULES_IN_REGION = 1 << (FUNCTION_REGION_BITS - GRANULE_BITS),
    FUNCTION_NUMBER_MAX = (1 << 24) - 1,
};

/* The bytes from `first` to `last` are the function's. */
struct granule {
    uint32_t first : GRANULE_BITS, last : GRANULE_BITS;
    uint32_t function : 24;
};

struct function_cache {
    struct table regions; /* Arrays of granules, by the offset's upper bits. */
};

/* Bounds the memory of all the caches that share it. It starts zeroed, and gets nothing back. */
struct function_cache_budget {
    size_t regions_used;
};

/* NULL if nothing near the offset was added. */
static inline const struct granule *function_cache_granule(const struct function_cache *cache,
                                                           uint64_t offset)
{
    const struct granule *region = table_get(&cache->regions, offset >> FUNCTION_REGION_BITS);

    return region ? &region[(offset >> GRANULE_BITS) % GRANULES_IN_REGION] : NULL;
}

/* The number of the function at an offset in the granule, or 0. */
static inline unsigned granule_function(struct granule granule, uint64_t offset)
{
    unsigned byte = offset & GRANULE_MASK;

    return byte >= granule.first && byte <= granule.last ? granule.function : 0;
}

/* The function's number, or 0. */
static inline unsigned function_cache_find(const struct function_cache *cache, uint64_t offset)
{
    const struct granule *granule = function_cache_granule(cache, offset);

    return granule ? granule_function(*granule, offset) : 0;
}

/* Whether the granule of an offset is free and within the budget, and so worth adding to. */
bool function_cache_has_room(const struct function_cache *cache,
                             const struct function_cache_budget *budget, uint64_t offset);
/* `first` and `last` are in one region. Numbers are from 1 to FUNCTION_NUMBER_MAX. */
void function_cache_add(struct function_cache *cache, struct function_cache_budget *budget,
                        uint64_t first, uint64_t last, unsigned function);
void function_cache_deinit(struct function_cache *cache);
