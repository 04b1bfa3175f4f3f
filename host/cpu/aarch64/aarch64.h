/* AArch64: what the files of this folder offer each other and the table of CPUs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

/* The same number for DWARF and for perf. */
enum { AARCH64_SP = 31 };

extern const struct cpu cpu_aarch64;
extern const struct plt_format aarch64_plt;
extern const struct uprobe_rules aarch64_uprobes;
extern const struct unwind_cpu aarch64_unwind;

bool aarch64_decode(const struct code *code, uint64_t address, struct instruction *out);
