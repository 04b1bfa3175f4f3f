/* A Thumb-1 branch reaches only 2 KiB, so a long function jumps within itself by BL. Without
 * symbols, only the code at the target tells such a jump from a call: a function's entry saves
 * registers before it uses them, and the middle of a function doesn't. */
#include "host/cpu/arm/decode.h"

/* Compilers use BL well before they must, so we consider it from half the real reach. We read STEPS
 * instructions at the target. Up to ARGUMENT_WORDS above SP may be a callee's arguments. */
enum { BRANCH_REACH = 1024, STEPS = 32, ARGUMENT_WORDS = 8 };

static bool is_preserved(unsigned number)
{
    return number >= 4 && number <= 11;
}

/* Whether an instruction uses a callee-saved register or an existing frame, which no function does
 * before its PUSH. */
static bool needs_a_frame(uint32_t half)
{
    unsigned kind = bits(half, 15, 12);

    if (bits(half, 15, 10) == 0x11) /* With high registers. */
        return is_preserved(bits(half, 6, 3)) || is_preserved(bit(half, 7) << 3 | bits(half, 2, 0));
    /* Arithmetic, logic, loads and stores, with two low registers. */
    if (kind <= 1 || bits(half, 15, 10) == 0x10 || (kind >= 5 && kind <= 8))
        return is_preserved(bits(half, 2, 0)) || is_preserved(bits(half, 5, 3));
    if (kind == 9 && bits(half, 7, 0) >= ARGUMENT_WORDS) /* LDR or STR from SP. */
        return true;
    if (kind == 11) /* POP, or ADD SP. */
        return bits(half, 11, 9) == 6 || bits(half, 11, 7) == 0;
    return kind <= 10 && is_preserved(bits(half, 10, 8)); /* With one low register. */
}

/* Whether an instruction suggests a real call: PUSH, SUB SP, a read of the link register, or
 * anything of Thumb-2, whose branches reach far enough. */
static bool may_be_a_callee(uint32_t half)
{
    if (bits(half, 15, 10) == 0x11)
        return bits(half, 6, 3) == ARM_LR;
    /* In order: PUSH, SUB SP, IT or a hint, CBZ or CBNZ, and any 32-bit instruction. */
    return bits(half, 15, 9) == 0x5a || bits(half, 15, 7) == 0x161 || bits(half, 15, 8) == 0xbf ||
           (half & 0xf500) == 0xb100 || bits(half, 15, 11) > 0x1c;
}

bool thumb_is_far_jump(const struct code *code, uint64_t address, uint64_t target)
{
    bool in_a_frame = false;
    uint32_t half, next;

    if (target - address + BRANCH_REACH < 2 * (uint64_t)BRANCH_REACH)
        return false;
    for (unsigned i = 0; i < STEPS && code_fetch16(code, target, &half); i++) {
        /* A call before the link register was saved, which can't be at a function's entry. */
        if (bits(half, 15, 11) == 0x1e && code_fetch16(code, target + 2, &next) &&
            bits(next, 15, 14) == 3)
            return true;
        if (may_be_a_callee(half))
            return false;
        in_a_frame |= needs_a_frame(half);
        /* BX or BLX, MOV PC, or POP with the PC. BLX, 0x4780, is again such a call. */
        if (bits(half, 15, 8) == 0x47 || (half & 0xff87) == 0x4687 || bits(half, 15, 8) == 0xbd)
            return in_a_frame || (half & 0xff80) == 0x4780;
        /* Follow an unconditional branch. */
        target += bits(half, 15, 11) == 0x1c ? 4 + 2 * sign_extend(half, 11) : 2;
    }
    return in_a_frame;
}
