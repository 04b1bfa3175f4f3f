/* MIPS: what the files of this folder offer each other and the table of CPUs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

/* The same number for DWARF and for perf. */
enum { MIPS_SP = 29 };

extern const struct cpu cpu_mips;
extern const struct plt_format mips_plt;
extern const struct unwind_cpu mips_unwind;

bool mips_decode(const struct code *code, uint64_t address, struct instruction *out);
