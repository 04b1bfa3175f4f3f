/* After arch/riscv/kernel/probes/decode-insn.c of Linux 6.1, which rejects compressed jumps and
 * branches, and so the usual return. */
#include "host/cpu/riscv/riscv.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

enum { OPCODE = 0x7f, FENCE = 0x0f, ATOMIC = 0x2f, SYSTEM = 0x73 };

static bool can_probe(const struct code *code, uint64_t address,
                      const struct instruction *instruction)
{
    uint32_t half;

    if (instruction->size == 2)
        return instruction->flow == FLOW_NEXT;
    return code_fetch16(code, address, &half) && (half & OPCODE) != FENCE &&
           (half & OPCODE) != ATOMIC && (half & OPCODE) != SYSTEM;
}

const struct uprobe_rules riscv_uprobes = {.can_probe = can_probe};
