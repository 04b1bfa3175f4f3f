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

struct plt_stub {
    uint64_t start, size;
    const char *name;  /* Of the function that it leads to, or NULL if a resolver picks that: */
    uint64_t resolver; /* the address of that IFUNC resolver. */
};

/* The stub of the procedure linkage table that holds an address, if one does. */
bool plt_find(const struct image *image, uint64_t address, struct plt_stub *stub);
