/* After arch/arm/probes/ of Linux, which runs a copy of the instruction with another register in
 * the place of the PC, and simulates branches. Both keep the caller's Thumb state. */
#include "host/cpu/arm/decode.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

static bool can_probe(const struct code *code, uint64_t address,
                      const struct instruction *instruction)
{
    uint32_t word;

    (void)instruction;
    if (!code_fetch32(code, address, &word) || bits(word, 31, 28) == 15)
        return false;

    unsigned group = bits(word, 27, 25);

    if (bits(word, 27, 4) == 0x12fff1) /* BX */
        return true;
    if (group == 0 && bit(word, 7) && bit(word, 4)) /* Not multiplications or exclusive accesses */
        return bits(word, 6, 5) != 0;
    if (group <= 1) /* Data processing, and not the miscellaneous instructions */
        return bits(word, 24, 23) != 2 || bit(word, 20);
    if (group == 4) /* LDM and STM, where LR stands in for the PC */
        return bits(word, 15, 14) != 3;
    return group == 2 || (group == 3 && !bit(word, 4)) || group == 5;
}

const struct uprobe_rules arm_uprobes = {
    .can_probe = can_probe,
    .heeds_condition = true,
    .mode_bit_code = "Linux can't probe Thumb code; build it with -marm",
};
