/* Finds the functions that ours stand in front of. dlsym() won't do: before glibc 2.34 it is in a
 * library that the program may not have, and it may allocate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct code_range {
    uintptr_t start, size;
};

struct next_symbol {
    struct code_range function; /* Empty if no later object defines it. */
    struct code_range object;   /* From its first segment to its last. */
};

static inline bool code_range_holds(struct code_range range, uintptr_t address)
{
    return address - range.start < range.size;
}

/* `names` ends with NULL. Fills in those of `symbols` that are empty, and returns our own range. */
struct code_range next_symbols_find(const char *const *names, struct next_symbol *symbols);
/* Whether an object ahead of us, which is the executable, defines the function. */
bool next_symbols_is_defined_ahead(const char *name);
/* Whether any object calls it without defining it. */
bool next_symbols_is_imported(const char *name);

#pragma GCC visibility pop
