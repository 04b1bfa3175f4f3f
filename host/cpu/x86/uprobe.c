/* After arch/x86/kernel/uprobes.c of Linux, which rejects most prefixes. It goes by the opcode
 * alone, and so may take a VEX or EVEX instruction for a branch. */
#include <string.h>

#include "host/cpu/x86/x86.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

static bool can_probe(const struct code *code, uint64_t address,
                      const struct instruction *instruction)
{
    static const uint8_t harmless[] = {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    static const uint8_t refused[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4, 0xc5};
    const uint8_t *bytes = code_bytes(code, address, instruction->size);

    for (unsigned i = 0; bytes && i < instruction->size; i++)
        if (!memchr(harmless, bytes[i], sizeof harmless))
            return !memchr(refused, bytes[i], sizeof refused);
    return false;
}

const struct uprobe_rules x86_uprobes = {.can_probe = can_probe};
