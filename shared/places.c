#include "shared/places.h"

enum {
    OFFSET_BITS = 11,
    OFFSET_MASK = (1 << OFFSET_BITS) - 1,
    HINT_PROBES = 4,
    /* Symbols: a cache line, then one of the first pages, then these two. */
    SYMBOL_FAR_PAGE = 254,
    SYMBOL_NEW_PAGE = 255,
};

static uint64_t page_of(uint64_t address)
{
    return (address >> 12) << 1 | (address & 1);
}

static unsigned hint_home(uint64_t page)
{
    return ((uint32_t)page ^ (uint32_t)(page >> 32)) * 0x9e3779b1U >> 21;
}

uint32_t place_find(const struct places *places, uint64_t address)
{
    uint64_t page = page_of(address);
    unsigned home = hint_home(page);

    for (unsigned i = 0; i < HINT_PROBES; i++) {
        unsigned slot = places->hints[home ^ i];

        if (slot && places->pages[slot - 1] == page)
            return (slot - 1) << OFFSET_BITS | ((uint32_t)address >> 1 & OFFSET_MASK);
    }
    return PLACE_UNKNOWN;
}

uint64_t place_address(const struct places *places, uint32_t place)
{
    uint64_t page = places->pages[place >> OFFSET_BITS];

    return (page >> 1) << 12 | (place & OFFSET_MASK) << 1 | (page & 1);
}

static unsigned add_page(struct places *places, uint64_t page)
{
    unsigned slot = places->page_count++ % PLACE_PAGES;
    unsigned home = hint_home(page);
    unsigned i = HINT_PROBES - 1;

    for (; i; i--) {
        unsigned other = places->hints[home ^ i];

        if (!other || (hint_home(places->pages[other - 1]) ^ home) >= HINT_PROBES)
            break;
    }
    places->hints[home ^ i] = (uint16_t)(slot + 1);
    places->pages[slot] = page;
    return slot;
}

static unsigned cache_line(uint32_t place)
{
    return place * 0x9e3779b1U >> 25;
}

/* An address that hits earns credit, and keeps its line until misses have used that up. */
static void cache_offer(struct places *places, enum place_use use, uint32_t place)
{
    unsigned line = cache_line(place);
    uint8_t *credit = &places->credit[use][line];

    if (places->cache[use][line] == place)
        *credit += *credit < 12 ? 3 : 0;
    else if (*credit)
        --*credit;
    else
        places->cache[use][line] = place;
}

static unsigned choose_symbol(const struct places *places, enum place_use use, uint32_t place)
{
    unsigned near = PLACE_CACHE + (place >> OFFSET_BITS);

    if (place == PLACE_UNKNOWN)
        return SYMBOL_NEW_PAGE;
    if (places->cache[use][cache_line(place)] == place)
        return cache_line(place);
    return near < SYMBOL_FAR_PAGE ? near : SYMBOL_FAR_PAGE;
}

uint32_t place_code(struct places *places, struct columns *columns, enum place_use use,
                    uint64_t address)
{
    uint32_t place = place_find(places, address);
    unsigned symbol = column_byte(columns, COLUMN_PLACE, choose_symbol(places, use, place));
    unsigned slot = symbol - PLACE_CACHE;

    if (symbol < PLACE_CACHE) {
        place = places->cache[use][symbol];
    } else {
        if (symbol == SYMBOL_NEW_PAGE)
            slot = add_page(places, column_change(columns, &places->last_page, page_of(address)));
        else if (symbol == SYMBOL_FAR_PAGE)
            slot = (unsigned)column_bits(columns, place >> OFFSET_BITS, PLACE_BITS - OFFSET_BITS);
        place = slot << OFFSET_BITS | (uint32_t)column_bits(columns, address >> 1, OFFSET_BITS);
    }
    cache_offer(places, use, place);
    return place;
}
