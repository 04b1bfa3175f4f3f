/* Thumb-1 has no table branch. GCC compiles a switch to a BL to one of libgcc's
 * __gnu_thumb1_case_* helpers, with the jump table right after it. The helper finds the table by
 * its link register, and returns to the case. We know a helper by its code, not its name. */
#include "host/base/memory.h"
#include "host/cpu/arm/decode.h"

/* The first halfwords of the helpers uqi, sqi, uhi, shi and si, and their tables' entries. uqi is
 * "push {r1}; mov r1, lr; lsrs r1, #1; lsls r1, #1; ldrb r1, [r1, r0]". All five have that MOV
 * second, which rules out other functions quickly. */
static const struct {
    uint16_t code[6];
    uint8_t length, entry_size;
    bool is_signed;
} switch_helpers[] = {
    {{0xb402, 0x4671, 0x0849, 0x0049, 0x5c09}, 5, 1, false},
    {{0xb402, 0x4671, 0x0849, 0x0049, 0x5609}, 5, 1, true},
    {{0xb403, 0x4671, 0x0849, 0x0040, 0x0049, 0x5a09}, 6, 2, false},
    {{0xb403, 0x4671, 0x0849, 0x0040, 0x0049, 0x5e09}, 6, 2, true},
    {{0xb403, 0x4671, 0x3102}, 3, 4, true},
};

void thumb_find_switch_helper(const struct code *code, uint64_t after, struct instruction *out)
{
    uint64_t helper = out->target - 1;
    uint32_t half;

    if (!code_fetch16(code, helper + 2, &half) || half != switch_helpers[0].code[1])
        return;
    for (size_t i = 0; i < COUNT_OF(switch_helpers); i++) {
        unsigned matched = 0, size = switch_helpers[i].entry_size;

        while (matched < switch_helpers[i].length &&
               code_fetch16(code, helper + 2 * matched, &half) &&
               half == switch_helpers[i].code[matched])
            matched++;
        if (matched < switch_helpers[i].length)
            continue;
        emit_clobber(out, ARM_LR);
        arm_emit_word_table(after, true, out);
        if (size < 4)
            out->table = (struct jump_table){.start = after,
                                             .base = after,
                                             .entry_size = size,
                                             .shift = 1,
                                             .is_signed = switch_helpers[i].is_signed};
    }
}

/* The helpers end with ADD LR, R1 or MOV LR, R0; then POP; then BX LR or MOV PC, LR. */
bool arm_ends_switch_helper(const struct code *code, uint64_t address)
{
    uint32_t sets, pops, returns;

    for (uint64_t at = address - 4; at < address; at += 2)
        if (code_fetch16(code, at, &sets) && (sets == 0x448e || sets == 0x4686) &&
            code_fetch16(code, at + 2, &pops) && (pops == 0xbc02 || pops == 0xbc03) &&
            code_fetch16(code, at + 4, &returns) && (returns == 0x4770 || returns == 0x46f7))
            return true;
    return false;
}
