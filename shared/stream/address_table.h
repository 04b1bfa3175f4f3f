/* Addresses, coded as a hit in a cache of frequent ones, or as a known page and an offset. */
#pragma once

#include "shared/stream/columns.h"

enum {
    ADDRESS_PAGES = 1024,
    ADDRESS_CACHE_LINES = 128,
    ADDRESS_ID_BITS = 21,
    ADDRESS_ID_NONE = 1 << ADDRESS_ID_BITS
};

/* Samples and callers favour different addresses, so each has a cache. */
enum address_use { ADDRESS_LEAF, ADDRESS_CALLER, ADDRESS_USES };

/* Zeroed at a key packet. */
struct address_table {
    uint64_t pages[ADDRESS_PAGES];     /* See page_of(). */
    uint16_t hints[2 * ADDRESS_PAGES]; /* A hash table of pages: an index plus one, or 0. */
    uint32_t cache[ADDRESS_USES][ADDRESS_CACHE_LINES];
    uint8_t credit[ADDRESS_USES][ADDRESS_CACHE_LINES];
    unsigned page_count;
    uint64_t last_page;
};

/* An id is a short name for an address: the index of its page, and its offset there. It names
 * another address once ADDRESS_PAGES newer pages have come. ADDRESS_ID_NONE if the page is new. */
uint32_t address_id_find(const struct address_table *table, uint64_t address);
uint64_t address_of_id(const struct address_table *table, uint32_t id);
/* Codes an address, and returns its id. */
uint32_t address_code(struct address_table *table, struct columns *columns, enum address_use use,
                      uint64_t address);
