#include "host/profile/function_cache.h"

#include <stdlib.h>

#include "host/base/memory.h"

/* 32 MiB for a whole budget, which covers 128 MiB of code. Symbols that are strewn over all
 * addresses, or over many objects, must not cost more. */
enum { REGIONS_MAX = 1 << 15 };

bool function_cache_has_room(const struct function_cache *cache,
                             const struct function_cache_budget *budget, uint64_t offset)
{
    const struct granule *granule = function_cache_granule(cache, offset);

    return granule ? !granule->function : budget->regions_used < REGIONS_MAX;
}

void function_cache_add(struct function_cache *cache, struct function_cache_budget *budget,
                        uint64_t first, uint64_t last, unsigned function)
{
    struct granule *region = table_get(&cache->regions, first >> FUNCTION_REGION_BITS);
    uint64_t first_granule = first >> GRANULE_BITS, last_granule = last >> GRANULE_BITS;

    if (!region) {
        region = memory_alloc(GRANULES_IN_REGION, sizeof *region);
        table_add(&cache->regions, first >> FUNCTION_REGION_BITS, region);
        budget->regions_used++;
    }
    for (uint64_t at = first_granule; at <= last_granule; at++) {
        struct granule *granule = &region[at % GRANULES_IN_REGION];

        if (!granule->function)
            *granule =
                (struct granule){.first = at == first_granule ? first & GRANULE_MASK : 0,
                                 .last = at == last_granule ? last & GRANULE_MASK : GRANULE_MASK,
                                 .function = function};
    }
}

void function_cache_deinit(struct function_cache *cache)
{
    table_each(slot, &cache->regions)
        free(slot->value);
    table_deinit(&cache->regions);
}
