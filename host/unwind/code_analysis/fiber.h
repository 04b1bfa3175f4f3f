/* The outermost frame of a fiber. makecontext() and its like store a return address there that no
 * call made. It points to a stub, which switches to the next context or ends the process. */
#pragma once

#include "host/unwind/core/code.h"

/* `address` is a return address, with its mode bit. */
bool fiber_is_root(struct code *code, uint64_t address);
