/* One unit's DWARF line table, as the sequences that the compiler wrote.
 *
 * libdw sorts all of a unit's rows into one list. That mixes the rows of code that the linker
 * dropped, which stay behind near address 0, with those of the code that is really there. */
#pragma once

#include "host/base/vec.h"
#include "shared/cursor.h"

struct line_row {
    uint64_t address;
    uint32_t file, line; /* The file is an index into the unit's list. */
};

/* Rows for one unbroken range of code, by rising address. */
struct line_sequence {
    uint64_t start, end;
    size_t first_row, row_count;
};

struct line_table {
    VEC(struct line_row) rows;
    VEC(struct line_sequence) sequences; /* By rising start. */
    uint64_t dropped_end;                /* Below this, dropped code may seem to lie. */
};

/* Whether the file has code at an address. */
typedef bool line_table_code_fn(const void *context, uint64_t address);

/* `in` is at the table's header, within .debug_line. Keeps the sequences that start in code; of a
 * damaged table, those before the damage. */
void line_table_read(struct line_table *table, struct cursor in, line_table_code_fn *is_code,
                     const void *context);
void line_table_deinit(struct line_table *table);
/* NULL if no sequence holds the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
