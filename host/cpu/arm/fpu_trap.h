/* 32-bit ARM switches its FPU on lazily. A thread's first FPU instruction after a context switch
 * traps, and until the kernel has set it back, the saved PC lies within or past that instruction,
 * which has not run. */
#pragma once

#include "host/unwind/core/code.h"

/* Whether a function of the kernel is part of that trap. */
bool fpu_trap_has_function(const char *name);
/* For a sample in the trap: how many bytes the saved PC, at `address`, is too far on. */
unsigned fpu_trap_overshoot(struct code *code, uint64_t address);
