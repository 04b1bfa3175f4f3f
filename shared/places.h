/* Addresses, coded as a hit in a cache of frequent ones, or as a known page and an offset. */
#pragma once

#include "shared/columns.h"

enum { PLACE_PAGES = 1024, PLACE_CACHE = 128, PLACE_BITS = 21, PLACE_UNKNOWN = 1 << PLACE_BITS };

/* Samples and callers favour different addresses, so each has a cache. */
enum place_use { PLACE_LEAF, PLACE_CALLER, PLACE_USES };

/* Zeroed at a key frame. */
struct places {
    uint64_t pages[PLACE_PAGES]; /* With bit 0 of the address, which is seldom news. */
    uint16_t hints[2 * PLACE_PAGES];
    uint32_t cache[PLACE_USES][PLACE_CACHE];
    uint8_t credit[PLACE_USES][PLACE_CACHE];
    unsigned page_count;
    uint64_t last_page;
};

/* A place is a short name for an address, of PLACE_BITS bits. It names another address once
 * PLACE_PAGES newer pages have come. */
uint32_t place_find(const struct places *places, uint64_t address);
uint64_t place_address(const struct places *places, uint32_t place);
uint32_t place_code(struct places *places, struct columns *columns, enum place_use use,
                    uint64_t address);
