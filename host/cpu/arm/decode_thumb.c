/* Thumb's 16-bit instructions. */
#include "host/cpu/arm/decode.h"

/* The first halfwords of Thumb-2's PUSH and POP, and of its LDM and STM that count up. */
enum { WIDE_PUSH = 0xe92d, WIDE_POP = 0xe8bd, WIDE_STM = 0xe8a0 };
enum { NOP = 0xbf00, OLD_NOP = 0x46c0, FIRST_WIDE = 0xe800 };

/* Shifts, and additions, subtractions, moves and comparisons of the low registers. */
static void decode_arithmetic(uint32_t half, struct instruction *out)
{
    unsigned target = bits(half, 2, 0), a = bits(half, 5, 3), b = bits(half, 8, 6);
    /* The forms with an immediate of eight bits have one register. */
    unsigned rdn = bits(half, 10, 8), number = bits(half, 7, 0);
    enum operation_kind kind = bit(half, 9) ? OPERATION_SUBTRACT : OPERATION_ADD;

    switch (half >> 11) {
    case 0: /* LSL, or MOV if it shifts by 0 */
        emit_number(out, bits(half, 10, 6) ? OPERATION_SHIFT_LEFT : OPERATION_ADD, target, a,
                    bits(half, 10, 6));
        break;
    case 3: /* ADD or SUB, of a register or three bits */
        emit(out, kind, target, a, bit(half, 10) ? REGISTER_NONE : b, b);
        break;
    case 4: /* MOV */
        emit_set(out, rdn, number);
        break;
    case 5: /* CMP */
        break;
    case 6:
    case 7: /* ADD or SUB, of eight bits */
        emit_number(out, bit(half, 11) ? OPERATION_SUBTRACT : OPERATION_ADD, rdn, rdn, number);
        break;
    default: /* LSR and ASR */
        emit_clobber(out, target);
    }
}

/* Only NEG matters: Thumb-1 makes a large frame by adding a negated constant to SP. */
static void decode_logic(uint32_t half, struct instruction *out)
{
    enum { TST = 8, NEG, CMP, CMN };
    unsigned opcode = bits(half, 9, 6), target = bits(half, 2, 0);

    if (opcode == NEG)
        emit(out, OPERATION_SUBTRACT, target, REGISTER_NONE, bits(half, 5, 3), 0);
    else if (opcode != TST && opcode != CMP && opcode != CMN)
        emit_clobber(out, target);
}

/* GCC's switch in position-independent code: ldr.w rY, [rX, rZ, lsl #2]; add rX, rY; bx rX */
static bool ends_switch(const struct code *code, uint64_t address, unsigned number)
{
    uint32_t load, shift, add;

    return code_fetch16(code, address - 6, &load) && load == (0xf850 | number) &&
           code_fetch16(code, address - 4, &shift) && bits(shift, 11, 4) == 2 &&
           code_fetch16(code, address - 2, &add) && add >> 8 == 0x44;
}

/* The instructions that reach the high registers. */
static void decode_special(const struct code *code, uint64_t address, uint32_t half,
                           struct instruction *out)
{
    enum { ADD, CMP, MOV, BX };
    unsigned opcode = bits(half, 9, 8), operand = bits(half, 6, 3);
    unsigned target = bit(half, 7) << 3 | bits(half, 2, 0);

    if (opcode == BX && bit(half, 7)) /* BLX */
        out->flow = FLOW_CALL;
    else if (opcode == BX && operand == ARM_PC) /* A veneer that goes on in ARM code. */
        emit_flow(out, FLOW_JUMP, (address + 4) & ~(uint64_t)3);
    else if (opcode == BX && ends_switch(code, address, operand))
        arm_emit_word_table(address + 2, true, out);
    else if (opcode == BX || (opcode == MOV && target == ARM_PC))
        emit_jump_to(out, operand == ARM_LR ? FLOW_RETURN : FLOW_INDIRECT, operand);
    else if (opcode == MOV)
        emit_add(out, target, operand, 0);
    else if (opcode == ADD && target == ARM_PC)
        emit_jump_to(out, FLOW_INDIRECT, ARM_PC);
    else if (opcode == ADD)
        emit(out, OPERATION_ADD, target, target, operand, 0);
}

static bool decode_miscellaneous(uint64_t address, uint32_t half, struct instruction *out)
{
    unsigned list = bits(half, 7, 0);

    switch (bits(half, 11, 8)) {
    case 0x0: /* ADD SP or SUB SP */
        emit_add(out, ARM_SP, ARM_SP, (bit(half, 7) ? -4 : 4) * (int)bits(half, 6, 0));
        return true;
    case 0x1:
    case 0x3:
    case 0x9:
    case 0xb: /* CBZ and CBNZ */
        emit_flow(out, FLOW_BRANCH, address + 5 + (bit(half, 9) << 6 | bits(half, 7, 3) << 1));
        return true;
    case 0x2:
    case 0xa: /* Extensions and byte reversals */
        emit_clobber(out, bits(half, 2, 0));
        return true;
    case 0x4:
    case 0x5: /* PUSH */
        arm_emit_multiple((uint32_t)WIDE_PUSH << 16 | bit(half, 8) << ARM_LR | list, out);
        return true;
    case 0xc:
    case 0xd: /* POP */
        arm_emit_multiple((uint32_t)WIDE_POP << 16 | bit(half, 8) << ARM_PC | list, out);
        return true;
    case 0xe: /* BKPT */
        out->flow = FLOW_TRAP;
        return true;
    case 0xf: /* IT, or a hint */
        out->predication = bits(half, 3, 0) ? list : 0;
        return true;
    default: /* Of the rest, only CPS and SETEND exist. */
        return bits(half, 11, 8) == 6;
    }
}

/* LDR and STR of a word, at an offset from a low register, SP or the PC. */
static void decode_access(const struct code *code, uint64_t address, uint32_t half,
                          struct instruction *out)
{
    struct arm_access access = {.is_load = bit(half, 11), .is_indexed = true, .size = 4};

    if (half >> 12 == 6) {
        access.first = bits(half, 2, 0);
        access.base = bits(half, 5, 3);
        access.offset = 4 * (int32_t)bits(half, 10, 6);
    } else {
        access.first = bits(half, 10, 8);
        access.base = half >> 12 == 9 ? ARM_SP : ARM_PC;
        access.offset = 4 * (int32_t)bits(half, 7, 0);
    }
    arm_emit_access(code, address + 4, &access, out);
}

/* The two highest conditions encode UDF and SVC. */
static void decode_branch(uint64_t address, uint32_t half, struct instruction *out)
{
    unsigned condition = bits(half, 11, 8);

    if (condition < CONDITION_ALWAYS)
        emit_flow(out, FLOW_BRANCH, address + 5 + 2 * sign_extend(half, 8));
    else
        out->flow = condition == CONDITION_ALWAYS ? FLOW_TRAP : FLOW_SYSCALL;
}

static bool decode_narrow(const struct code *code, uint64_t address, uint32_t half,
                          struct instruction *out)
{
    out->size = 2;
    out->is_padding = half == 0 || half == NOP || half == OLD_NOP;
    switch (half >> 12) {
    case 0x4:
        if (bit(half, 11))
            decode_access(code, address, half, out);
        else if (bit(half, 10))
            decode_special(code, address, half, out);
        else
            decode_logic(half, out);
        break;
    case 0x5:
    case 0x7:
    case 0x8: /* Register offsets, bytes and halfwords, which save no register */
        if (bit(half, 11) || half >> 9 == 0x2b) /* Loads; LDRSB alone has bit 11 clear. */
            emit_clobber(out, bits(half, 2, 0));
        break;
    case 0x6:
    case 0x9:
        decode_access(code, address, half, out);
        break;
    case 0xa: /* ADR, or ADD from SP */
        emit_add(out, bits(half, 10, 8), bit(half, 11) ? ARM_SP : ARM_PC, 4 * bits(half, 7, 0));
        break;
    case 0xb:
        return decode_miscellaneous(address, half, out);
    case 0xc: /* LDM and STM */
        arm_emit_multiple((WIDE_STM | bit(half, 11) << 4 | bits(half, 10, 8)) << 16 | (half & 255),
                          out);
        break;
    case 0xd:
        decode_branch(address, half, out);
        break;
    case 0xe: /* B */
        emit_flow(out, FLOW_JUMP, address + 5 + 2 * sign_extend(half, 11));
        break;
    default:
        decode_arithmetic(half, out);
    }
    return true;
}

static uint32_t wide_at(const struct code *code, uint64_t address)
{
    uint32_t first, second;

    code_fetch16(code, address, &first);
    code_fetch16(code, address + 2, &second);
    return first << 16 | second;
}

/* The number of cases in a switch, from the CMP and the BHI or BLS that check its index; or 0. */
static unsigned count_cases(const struct code *code, uint64_t address)
{
    for (unsigned back = 2; back <= CHECK_DISTANCE; back += 2) {
        uint32_t branch = wide_at(code, address - back), compare;

        /* Look for the narrow or the wide branch, and then for a wide or a narrow CMP before it. */
        if (branch >> 25 != 0xd8 >> 1 && (branch & 0xfb80d000) != 0xf2008000)
            continue;
        compare = wide_at(code, address - back - 4);
        if ((compare & 0xfbf08f00) == 0xf1b00f00) /* CMP.W with an immediate */
            return (uint32_t)thumb_expand_immediate(compare) + 1;
        if ((compare & 0xf800) == 0x2800) /* The narrow one, in the second halfword */
            return bits(compare, 7, 0) + 1;
    }
    return 0;
}

bool decode_thumb(const struct code *code, uint64_t address, struct instruction *out)
{
    uint32_t half, second;

    if (!code_fetch16(code, address, &half))
        return false;
    if (half < FIRST_WIDE ? !decode_narrow(code, address, half, out)
                          : !code_fetch16(code, address + 2, &second) ||
                                !decode_thumb2(code, address, half << 16 | second, out))
        return false;
    if (out->flow == FLOW_TABLE)
        out->table.count = count_cases(code, address);
    return true;
}

/* An IT makes up to four instructions conditional. `state` is the manual's ITSTATE: the top four
 * bits are the next condition, and the low five shift left after each instruction. */
uint8_t thumb_apply_it_state(uint8_t state, struct instruction *instruction)
{
    bool is_last = bits(state, 2, 0) == 0;

    instruction->condition = bits(state, 7, 4);
    return is_last ? 0 : (state & 0xe0) | (state << 1 & 0x1f);
}
