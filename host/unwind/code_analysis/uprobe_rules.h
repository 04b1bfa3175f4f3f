/* Where a CPU's Linux can put a uprobe without harm. Each fills this in, in host/cpu/NAME/uprobe.c.
 *
 * The desk has to know: a probe that the kernel rejects in a file that is mapped later just never
 * fires. The rules hold for every version that has uprobes on the CPU. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

struct uprobe_rules {
    /* NULL if it can probe every instruction that a compiler emits. */
    bool (*can_probe)(const struct code *code, uint64_t address,
                      const struct instruction *instruction);
    bool heeds_condition;      /* A probe on a conditional instruction fires only if that runs. */
    bool needs_fixed_address;  /* All processes must have the file at the same address. */
    const char *mode_bit_code; /* Why code with the mode bit is refused, and the fix. */
};
