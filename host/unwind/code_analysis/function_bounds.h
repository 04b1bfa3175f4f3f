/* The bounds of functions: from symbols, from CFI, or else from the code itself. */
#pragma once

#include "host/unwind/core/code.h"

struct function_bounds {
    struct address_range range;
    bool mode; /* The mode bit of its code. */
};

bool function_find(struct code *code, uint64_t address, struct function_bounds *function);
/* The mode bit that a sampled address lacks. */
bool function_mode_at(struct code *code, uint64_t address);
/* Whether a return address is in the code at the file's entry point, which nothing calls. */
bool function_is_entry_point(struct code *code, uint64_t address);
