/* The names that an ELF file has for its code. */
#pragma once

#include "host/symbols/image_parts.h"
#include "host/symbols/symbol_table.h"

/* With `complete`, every function is taken to be in the table, so that a symbol without a size
 * reaches to the next. Otherwise it holds no address. */
void elf_symbols_add(struct symbol_table *table, const struct image *image,
                     const struct image_symbols *symbols, bool complete);
/* The value of a symbol in the full table, or 0. */
uint64_t elf_symbols_value(const struct image *image, const char *name);
/* The image in the MiniDebugInfo section, which the caller destroys; NULL if there is none. */
struct image *elf_symbols_open_mini(const struct image *image);
