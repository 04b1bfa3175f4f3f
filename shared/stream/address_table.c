#include "shared/stream/address_table.h"

enum {
    OFFSET_BITS = 11,
    OFFSET_MASK = (1 << OFFSET_BITS) - 1,
    HINT_PROBES = 4,
    /* An address starts with one byte. Below ADDRESS_CACHE_LINES it is a hit in that line of the
     * cache. Above, it is the index of one of the first pages, or one of these; an offset follows.
     */
    SYMBOL_FAR_PAGE = 254,
    SYMBOL_NEW_PAGE = 255,
};

/* Bit 0 (Thumb) is stored with the page, since it rarely changes. An offset then has 11 bits. */
static uint64_t page_of(uint64_t address)
{
    return (address >> 12) << 1 | (address & 1);
}

static unsigned hint_home(uint64_t page)
{
    return ((uint32_t)page ^ (uint32_t)(page >> 32)) * 0x9e3779b1U >> 21;
}

uint32_t address_id_find(const struct address_table *table, uint64_t address)
{
    uint64_t page = page_of(address);
    unsigned home = hint_home(page);

    for (unsigned i = 0; i < HINT_PROBES; i++) {
        unsigned slot = table->hints[home ^ i];

        if (slot && table->pages[slot - 1] == page)
            return (slot - 1) << OFFSET_BITS | ((uint32_t)address >> 1 & OFFSET_MASK);
    }
    return ADDRESS_ID_NONE;
}

uint64_t address_of_id(const struct address_table *table, uint32_t id)
{
    uint64_t page = table->pages[id >> OFFSET_BITS];

    return (page >> 1) << 12 | (id & OFFSET_MASK) << 1 | (page & 1);
}

/* Pages are replaced in turn. A hint may be lost to a collision, and its page then travels again.
 */
static unsigned add_page(struct address_table *table, uint64_t page)
{
    unsigned slot = table->page_count++ % ADDRESS_PAGES;
    unsigned home = hint_home(page);
    unsigned i = HINT_PROBES - 1;

    for (; i; i--) {
        unsigned other = table->hints[home ^ i];

        if (!other || (hint_home(table->pages[other - 1]) ^ home) >= HINT_PROBES)
            break;
    }
    table->hints[home ^ i] = (uint16_t)(slot + 1);
    table->pages[slot] = page;
    return slot;
}

static unsigned cache_line(uint32_t id)
{
    return id * 0x9e3779b1U >> 25;
}

/* An address that hits earns credit, and keeps its line until misses have used that up. */
static void cache_offer(struct address_table *table, enum address_use use, uint32_t id)
{
    unsigned line = cache_line(id);
    uint8_t *credit = &table->credit[use][line];

    if (table->cache[use][line] == id)
        *credit += *credit < 12 ? 3 : 0;
    else if (*credit)
        --*credit;
    else
        table->cache[use][line] = id;
}

static unsigned choose_symbol(const struct address_table *table, enum address_use use, uint32_t id)
{
    unsigned near = ADDRESS_CACHE_LINES + (id >> OFFSET_BITS);

    if (id == ADDRESS_ID_NONE)
        return SYMBOL_NEW_PAGE;
    if (table->cache[use][cache_line(id)] == id)
        return cache_line(id);
    return near < SYMBOL_FAR_PAGE ? near : SYMBOL_FAR_PAGE;
}

uint32_t address_code(struct address_table *table, struct columns *columns, enum address_use use,
                      uint64_t address)
{
    uint32_t id = address_id_find(table, address);
    unsigned symbol = column_byte(columns, COLUMN_ADDRESS, choose_symbol(table, use, id));
    unsigned slot = symbol - ADDRESS_CACHE_LINES;

    if (symbol < ADDRESS_CACHE_LINES) {
        id = table->cache[use][symbol];
    } else {
        if (symbol == SYMBOL_NEW_PAGE)
            slot = add_page(table, column_delta(columns, &table->last_page, page_of(address)));
        else if (symbol == SYMBOL_FAR_PAGE)
            slot = (unsigned)column_bits(columns, id >> OFFSET_BITS, ADDRESS_ID_BITS - OFFSET_BITS);
        id = slot << OFFSET_BITS | (uint32_t)column_bits(columns, address >> 1, OFFSET_BITS);
    }
    cache_offer(table, use, id);
    return id;
}
