/* Which agent a board needs, and where the desk keeps it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "host/base/error.h"

/* Our name for the CPU, from `uname -m` and the rest; NULL if no agent runs there. */
const char *agents_cpu(const char *machine, bool big_endian, bool has_fpu);
/* The path of that CPU's agent, installed with this phost or built beside it. Free it. */
char *agents_find(const char *cpu, struct error *error);
/* A MIPS kernel refuses a program whose encoding of NaNs the FPU lacks, even one that uses no FPU,
 * as ours don't. This marks such an ELF file as NaN2008, and leaves any other as it is. */
void agents_mark_nan2008(uint8_t *file, size_t size);
