/* The names of variables. They are apart from an object's functions, which no sample of code may be
 * given to. */
#pragma once

#include "host/symbols/object.h"

struct data_symbol {
    const char *name; /* Fit to print; NULL if there is none. */
    uint64_t offset;  /* Of the address within it. */
};

/* The variable or function at an address in a process, which has the object's code at `code`. With
 * `is_anonymous` the memory there is of no file, and so can only be that of zeroed variables. */
struct data_symbol data_symbol_find(struct object *object, const struct placement *code,
                                    uint64_t address, bool is_anonymous);
