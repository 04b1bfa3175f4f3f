/* RISC-V: what the files of this folder offer each other and the table of CPUs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

/* The same number for DWARF and for perf. */
enum { RISCV_SP = 2 };

extern const struct cpu cpu_riscv;
extern const struct plt_format riscv_plt;
extern const struct uprobe_rules riscv_uprobes;
extern const struct unwind_cpu riscv_unwind;

bool riscv_decode(const struct code *code, uint64_t address, struct instruction *out);
