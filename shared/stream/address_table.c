#include "shared/stream/address_table.h"

#include "shared/stream/small_hash.h"

enum { OFFSET_MASK = (1 << ADDRESS_OFFSET_BITS) - 1, HINT_PROBES = 4 };

/* The two lowest bits of a page's addresses rarely change, since instructions are aligned and bit 0
 * says Thumb. So the page's byte of `habits` has those bits of its first address, then a mask of
 * which have ever differed, then HABIT_IS_KNOWN. Until a bit has differed, one flag that all pages
 * share codes it. */
enum { HABIT_BITS = 2, HABIT_MASK = (1 << HABIT_BITS) - 1, HABIT_IS_KNOWN = 1 << 2 * HABIT_BITS };

#define PAGE_IN_FILE ((uint64_t)1 << 63)

static uint64_t file_page(unsigned file, uint32_t number)
{
    return PAGE_IN_FILE | (uint64_t)file << 32 | number;
}

static unsigned file_of(uint64_t page)
{
    return (unsigned)(page >> 32) % (1 << FILE_NUMBER_BITS);
}

/* The key of an address's page: file_page() if it is in a known file, and else the address without
 * its offset. */
static uint64_t page_of(struct address_table *table, uint64_t address, uint32_t *offset)
{
    const struct code_mapping *mapping = process_code_find(&table->code, address);

    if (mapping && mapping->file) {
        unsigned file = file_biases_number(&table->biases, mapping->file);
        uint32_t in_file = code_mapping_offset(mapping, address);

        /* code_address() codes no bias while a sample's addresses stay in one file. So an address
         * in a second mapping of that file, with another bias, goes as one that is in no file. */
        if (file + 1 != table->last_file || address - in_file == table->last_bias) {
            *offset = in_file & OFFSET_MASK;
            return file_page(file, in_file >> ADDRESS_OFFSET_BITS);
        }
    }
    *offset = address & OFFSET_MASK;
    return address >> ADDRESS_OFFSET_BITS;
}

/* A multiplicative hash. The page's hint is at this index, XORed with a number below
 * HINT_PROBES. */
static unsigned hint_home(uint64_t page)
{
    return ((uint32_t)page ^ (uint32_t)(page >> 32) << 16) * 0x9e3779b1U >>
           (32 - ADDRESS_PAGE_BITS - 1);
}

/* ADDRESS_PAGES if it is new. */
static unsigned find_page(const struct address_table *table, uint64_t page)
{
    unsigned home = hint_home(page);

    for (unsigned i = 0; i < HINT_PROBES; i++) {
        unsigned hint = table->hints[home ^ i];

        if (hint && table->pages[hint - 1] == page)
            return hint - 1;
    }
    return ADDRESS_PAGES;
}

uint32_t address_find_id(struct address_table *table, uint64_t address)
{
    uint32_t offset;
    unsigned slot = find_page(table, page_of(table, address, &offset));

    return slot < ADDRESS_PAGES ? slot << ADDRESS_OFFSET_BITS | offset : ADDRESS_ID_NONE;
}

/* Replaces a page by the clock algorithm. The new hint takes an entry that is empty or stale, or
 * else the last one probed. A page that loses its hint is merely sent again. */
static unsigned add_page(struct address_table *table, uint64_t page)
{
    unsigned home = hint_home(page), i = 0, slot;

    while (table->was_used[slot = table->hand++ % ADDRESS_PAGES])
        table->was_used[slot] = false;
    for (; i < HINT_PROBES - 1; i++) {
        unsigned other = table->hints[home ^ i];

        if (!other || (hint_home(table->pages[other - 1]) ^ home) >= HINT_PROBES)
            break;
    }
    table->hints[home ^ i] = (uint16_t)(slot + 1);
    table->pages[slot] = page;
    table->habits[slot] = 0;
    return slot;
}

static uint64_t code_new_page(struct address_table *table, struct coder *coder,
                              struct address_model *model, uint64_t page)
{
    if (!code_flag(coder, &model->is_in_file, page & PAGE_IN_FILE))
        return code_change(coder, &table->page_changes, &model->last_page, page) & ~PAGE_IN_FILE;

    unsigned file = code_symbol(coder, table->files, FILE_NUMBER_BITS, file_of(page));

    return file_page(file, (uint32_t)code_number(coder, &table->file_pages, (uint32_t)page));
}

/* While there are few pages, the top bits of their slots are 0, and are left out of the tree. */
static unsigned code_known_page(const struct address_table *table, struct coder *coder,
                                struct address_model *model, unsigned slot)
{
    unsigned node = 1;

    for (unsigned bit = ADDRESS_PAGES / 2; bit; bit /= 2)
        node = 2 * node + (bit < table->hand && code_flag(coder, &model->pages[node], slot & bit));
    return node - ADDRESS_PAGES;
}

/* Codes bits `from` - 1 down to `to` of an offset, and adds them to the id. They form a binary tree
 * for each page, whose nodes' probabilities share one hash table. A node's key is the id so far,
 * with a 1 below it to mark the depth. */
static uint32_t code_offset(struct address_table *table, struct coder *coder, enum address_use use,
                            uint32_t id, unsigned from, unsigned to, uint32_t offset)
{
    uint8_t *habits = &table->habits[id >> ADDRESS_OFFSET_BITS];
    uint32_t seed = (uint32_t)use << (ADDRESS_ID_BITS + 1);
    uint32_t mask = (ADDRESS_OFFSET_NODES << table->doublings) - 1;

    for (unsigned bit = from; bit-- > to;) {
        bool is_set = offset >> bit & 1;

        if (bit < HABIT_BITS && *habits && !(*habits >> (HABIT_BITS + bit) & 1)) {
            bool habit = *habits >> bit & 1;

            is_set =
                code_flag(coder, &table->models[use].keeps_habit[bit], is_set == habit) == habit;
            *habits |= (uint8_t)((is_set != habit) << (HABIT_BITS + bit));
        } else {
            uint32_t node = small_hash(seed, id | 1U << bit);

            is_set = code_flag(coder, &table->offsets[node & mask], is_set);
        }
        id |= (uint32_t)is_set << bit;
    }
    if (!to && !*habits)
        *habits = HABIT_IS_KNOWN | (id & HABIT_MASK);
    return id;
}

uint32_t code_address_id(struct address_table *table, struct coder *coder, enum address_use use,
                         uint32_t near, uint64_t address)
{
    /* A block is coded as a user IP without its low bits, and shares that model. */
    unsigned left_out = use == ADDRESS_BLOCK ? ADDRESS_BLOCK_BITS : 0;
    struct address_model *model = &table->models[use = left_out ? ADDRESS_USER_IP : use];
    uint32_t offset;
    uint64_t page = page_of(table, address, &offset);
    unsigned slot = find_page(table, page);

    near >>= ADDRESS_OFFSET_BITS;
    if (near < ADDRESS_PAGES && code_flag(coder, &model->is_near, slot == near))
        slot = near;
    else if (code_flag(coder, &model->is_new, slot == ADDRESS_PAGES))
        slot = add_page(table, code_new_page(table, coder, model, page));
    else
        slot = code_known_page(table, coder, model, slot);
    return code_offset(table, coder, use, slot << ADDRESS_OFFSET_BITS, ADDRESS_OFFSET_BITS,
                       left_out, offset);
}

uint32_t code_address_in_block(struct address_table *table, struct coder *coder, uint32_t block,
                               uint64_t address)
{
    uint32_t offset;

    page_of(table, address, &offset);
    return code_offset(table, coder, ADDRESS_USER_IP,
                       block >> ADDRESS_BLOCK_BITS << ADDRESS_BLOCK_BITS, ADDRESS_BLOCK_BITS, 0,
                       offset);
}

uint64_t code_address(struct address_table *table, struct coder *coder, uint32_t id,
                      uint64_t address)
{
    unsigned slot = id >> ADDRESS_OFFSET_BITS;
    uint64_t page = table->pages[slot];

    table->was_used[slot] = true;
    if (!(page & PAGE_IN_FILE))
        return page << ADDRESS_OFFSET_BITS | (id & OFFSET_MASK);

    uint32_t offset = (uint32_t)page << ADDRESS_OFFSET_BITS | (id & OFFSET_MASK);

    if (file_of(page) + 1 != table->last_file) {
        table->last_file = file_of(page) + 1;
        table->last_bias =
            code_file_bias(&table->biases, coder, table->process, file_of(page), address - offset);
    }
    return offset + table->last_bias;
}
