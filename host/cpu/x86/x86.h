/* i386 and x86-64: what the files of this folder offer each other and the table of CPUs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

extern const struct cpu cpu_i386, cpu_x86_64;
extern const struct plt_format x86_plt;
extern const struct uprobe_rules x86_uprobes;
extern const struct unwind_cpu i386_unwind, x86_64_unwind;

bool x86_decode(const struct code *code, uint64_t address, struct instruction *out);
bool i386_ends_prologue(const struct symbolic_state *state, const struct instruction *instruction);
