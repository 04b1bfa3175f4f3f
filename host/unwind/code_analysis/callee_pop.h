/* How far a call moves the stack pointer. On most CPUs it is back where it was. An i386 function
 * that returns a structure, a complex number or a _Float128 also pops the hidden pointer to it. */
#pragma once

#include "host/unwind/core/code.h"

enum { CALLEE_POP_UNKNOWN = -1 };

/* The bytes that the function at `target` pops, going by its return instruction. Unknown for a
 * target of 0, and for a stub that leads to another file. */
int callee_pop_find(struct code *code, uint64_t target);
/* A guess from the caller's code after the call, which is right if the caller keeps its stack
 * aligned as the ABI says. Not all code does. */
int callee_pop_guess(struct code *code, uint64_t return_address);
