/* PowerPC: what the files of this folder offer each other and the table of CPUs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

/* The same number for DWARF and for perf. */
enum { POWERPC_SP = 1 };

extern const struct cpu cpu_powerpc;
extern const struct plt_format powerpc_plt;
extern const struct uprobe_rules powerpc_uprobes;
extern const struct unwind_cpu powerpc_unwind;

bool powerpc_is_call_stub(struct cursor code);
bool powerpc_decode(const struct code *code, uint64_t address, struct instruction *out);
