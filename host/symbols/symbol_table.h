/* Names by address, wherever they come from. Add entries in any order; the first look-up after a
 * change sorts them and keeps one name for each address. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "host/base/vec.h"

struct symbol_entry {
    uint64_t start, size;
    const char *name; /* Not owned, and not yet fit to print. NULL only ends the entry before. */
    uint32_t outer;   /* One more than the index of an entry that reaches past `start`, or 0. */
    uint32_t order : 26, priority : 4; /* Among names for one address, the highest priority wins. */
    uint32_t unsized : 1; /* `size` is only a limit: it ends where the next one starts. */
    uint32_t mode_bit : 1;
};

struct symbol_table {
    VEC(struct symbol_entry) entries;
    bool later_wins; /* Among equal priorities and overlaps; else perf's choice of alias wins. */
    bool sorted;
    size_t last_rank; /* A guess at the next. */
};

void symbol_table_add(struct symbol_table *table, struct symbol_entry entry);
/* Entries are valid until the next is added. */
const struct symbol_entry *symbol_table_find(struct symbol_table *table, uint64_t address);
/* How many entries start at or before an address. */
size_t symbol_table_rank(struct symbol_table *table, uint64_t address);
