/* Names PLT stubs from their instructions: a stub loads a slot, and the slot's relocation has the
 * name. Counting entries instead would need section headers, and differs with every linker. */
#pragma once

#include "host/symbols/image_parts.h"

/* What a stub's instructions say. They give the address of a GOT slot, or a symbol's index. */
struct plt_code {
    uint64_t size, slot, symbol;
    bool mode_bit;
};

/* One CPU's stubs. */
struct plt_format {
    unsigned alignment;
    /* `code` starts at `address`. False if no stub does. */
    bool (*decode)(const struct image *image, struct cursor code, uint64_t address,
                   struct plt_code *stub);
    bool has_own_sections; /* No linker puts one in .text. */
};

/* For decoders: moves past an optional instruction, and says whether it was there. */
static inline bool plt_skip(struct cursor *code, const char *bytes, size_t size)
{
    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_take(code, size);
}

struct plt_stub {
    uint64_t start, size;
    bool mode_bit;
    const char *name;  /* Of the function that it leads to, or NULL if a resolver picks that: */
    uint64_t resolver; /* the address of that IFUNC resolver. */
};

/* The stub of the procedure linkage table that holds an address, if one does. */
bool plt_find(const struct image *image, uint64_t address, struct plt_stub *stub);
