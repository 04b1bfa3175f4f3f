/* The root of a fiber. makecontext() and its like plant a return address there that no call made:
 * that of a stub which switches to the next context, or ends the process. */
#pragma once

#include "host/unwind/core/code.h"

/* `address` is a return address, with its mode bit. */
bool fiber_is_root(struct code *code, uint64_t address);
