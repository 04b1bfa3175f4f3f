/* The functions of the C and C++ libraries that never return. Behind a PLT stub, only their names
 * show that. */
#pragma once

#include "host/unwind/core/code.h"

/* Whether one of them, or its stub, starts at an address. */
bool noreturn_is_named(const struct code *code, uint64_t start);
