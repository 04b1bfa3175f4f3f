/* After arch/mips/kernel/uprobes.c of Linux, which keeps the address to resume at with the probe
 * and not with the thread. Two threads that are at one probe together must therefore agree on it,
 * which rules out branches, and files that each process has at an address of its own. */
#include "host/cpu/mips/mips.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

static bool can_probe(const struct code *code, uint64_t address,
                      const struct instruction *instruction)
{
    uint32_t word;

    /* Neither conditional traps, nor REGIMM, which has more of them and the branch that only links.
     */
    return instruction->flow == FLOW_NEXT && code_fetch32(code, address, &word) &&
           (word & 0xfc000038) != 0x30 && word >> 26 != 1;
}

const struct uprobe_rules mips_uprobes = {
    .can_probe = can_probe,
    .needs_fixed_address = true,
    .mode_bit_code = "Linux can't probe MIPS16e or microMIPS code; build it with -mno-mips16 "
                     "-mno-micromips",
};
