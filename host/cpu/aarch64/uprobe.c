/* After arch/arm64/kernel/probes/decode-insn.c of Linux. */
#include "host/cpu/aarch64/aarch64.h"
#include "host/unwind/code_analysis/decoder.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

static bool can_probe(const struct code *code, uint64_t address,
                      const struct instruction *instruction)
{
    uint32_t word;

    (void)instruction;
    if (!code_fetch32(code, address, &word))
        return false;
    if (bits(word, 31, 25) == 0x6b) /* Branches to a register, unless they authenticate it */
        return !bit(word, 11);
    return bits(word, 31, 25) != 0x6a &&        /* Exceptions, hints and system registers */
           (word & 0x3b000000) != 0x18000000 && /* Loads of a literal */
           bits(word, 29, 24) != 8;             /* Exclusive accesses */
}

const struct uprobe_rules aarch64_uprobes = {.can_probe = can_probe};
