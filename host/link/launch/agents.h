/* Which agent a board needs, and where the desk keeps it. */
#pragma once

#include "host/base/error.h"

/* Our name for the CPU, from `uname -m` and the rest; NULL if no agent runs there. */
const char *agents_cpu(const char *machine, bool big_endian, bool has_fpu);
/* The path of that CPU's agent, installed with this phost or built beside it. Free it. */
char *agents_find(const char *cpu, struct error *error);
