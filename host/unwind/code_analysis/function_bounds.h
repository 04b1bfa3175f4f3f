/* The bounds of a function: from its symbol, from its FDE, or else from a linear sweep.
 *
 * In a sweep, the targets of direct calls are the first starts. The code between two of them is
 * then split further, wherever nothing falls through, no local jump passes over, and the code looks
 * like a function's entry. */
#pragma once

#include "host/unwind/core/code.h"

struct function_bounds {
    struct address_range range;
    bool mode; /* The mode bit of its code. */
};

/* `address` has no mode bit. False if it is outside the code. */
bool function_find(struct code *code, uint64_t address, struct function_bounds *function);
/* The mode bit of the code at an address. */
bool function_mode_at(struct code *code, uint64_t address);
/* Whether a return address is in the code at the file's entry point, which nothing calls. */
bool function_is_entry_point(struct code *code, uint64_t address);
