/* The functions that a JIT compiler made in one process, by address and time. A zeroed map is
 * empty. Functions may be added between look-ups, as they are in a live view. */
#pragma once

#include "host/base/arena.h"
#include "shared/jit_function.h"

struct jit_entry {
    struct jit_function function;
    const struct symbol *symbol; /* The last that was made of it, or NULL. */
};

struct jit_map {
    struct arena arena;
    struct table blocks;  /* Of struct jit_block. */
    struct table serials; /* Of the entries that have one. */
    uint32_t levels;      /* A bit for each size of block that is in use. */
    size_t count;
};

/* The moment of a sample, and when its process began; that is 0 if it isn't known. */
struct jit_moment {
    uint64_t time, birth;
};

/* Copies the code and the name. */
void jit_map_add(struct jit_map *map, const struct jit_function *added);
/* The function that was at an address. NULL if there is none, or if it can't be told which of two
 * it was. `*is_listed` is set if the map has any line for the address. */
struct jit_entry *jit_map_find(const struct jit_map *map, uint64_t address,
                               struct jit_moment moment, bool *is_listed);
void jit_map_deinit(struct jit_map *map);
