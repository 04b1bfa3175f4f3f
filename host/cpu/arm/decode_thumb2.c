/* Thumb's 32-bit instructions. */
#include "host/cpu/arm/decode.h"

enum { DATA_ORR = 2, DATA_ORN, DATA_ADD = 8, DATA_SUB = 13 };
#define WIDE_NOP 0xf3af8000U

static bool decode_branch(const struct code *code, uint64_t address, uint32_t word,
                          struct instruction *out)
{
    unsigned sign = bit(word, 26), j1 = bit(word, 13), j2 = bit(word, 11), low = bits(word, 10, 0);
    int64_t long_offset = 2 * sign_extend(sign << 23 | (j1 == sign) << 22 | (j2 == sign) << 21 |
                                              bits(word, 25, 16) << 11 | low,
                                          24);
    int64_t conditional_offset =
        2 * sign_extend(sign << 19 | j2 << 18 | j1 << 17 | bits(word, 21, 16) << 11 | low, 20);

    if (bit(word, 12)) { /* BL or B.W */
        bool is_call =
            bit(word, 14) && !thumb_is_far_jump(code, address, address + 4 + long_offset);

        emit_flow(out, is_call ? FLOW_CALL : FLOW_JUMP, address + 5 + long_offset);
        if (is_call)
            thumb_find_switch_helper(code, address + 4, out);
    } else if (bit(word, 14)) { /* BLX, to ARM code */
        emit_flow(out, FLOW_CALL, ((address + 4) & ~(uint64_t)3) + long_offset);
        return !bit(word, 0);             /* Else it is undefined. */
    } else if (bits(word, 25, 23) != 7) { /* A conditional B.W */
        emit_flow(out, FLOW_BRANCH, address + 5 + conditional_offset);
    } else if (bits(word, 26, 20) == 0x7f) { /* UDF */
        out->flow = FLOW_TRAP;
    }
    return true;
}

/* The twelve bits that the manual calls i:imm3:imm8. */
static uint32_t immediate_field(uint32_t word)
{
    return bit(word, 26) << 11 | bits(word, 14, 12) << 8 | bits(word, 7, 0);
}

/* A byte that is repeated in one of four patterns, or rotated. */
int32_t thumb_expand_immediate(uint32_t word)
{
    static const uint32_t patterns[] = {1, 0x00010001, 0x01000100, 0x01010101};
    uint32_t packed = immediate_field(word);

    if (packed < 0x400)
        return (int32_t)((packed & 255) * patterns[packed >> 8]);
    return (int32_t)((0x80 | (packed & 0x7f)) << (32 - (packed >> 7)));
}

/* Data processing. `b` is REGISTER_NONE for the forms with an immediate. ORR and ORN with the PC as
 * their first operand encode MOV and MVN. */
static void decode_data(uint32_t word, unsigned b, int64_t number, struct instruction *out)
{
    unsigned opcode = bits(word, 24, 21), a = bits(word, 19, 16), target = bits(word, 11, 8);

    if (target == ARM_PC) /* Comparisons */
        return;
    if (opcode == DATA_ADD || opcode == DATA_SUB)
        emit(out, opcode == DATA_ADD ? OPERATION_ADD : OPERATION_SUBTRACT, target, a, b, number);
    else if (opcode == DATA_ORR && a == ARM_PC)
        emit(out, OPERATION_ADD, target, REGISTER_NONE, b, number);
    else if (opcode == DATA_ORN && a == ARM_PC && b == REGISTER_NONE)
        emit_set(out, target, ~number);
    else
        emit_clobber(out, target);
}

static void decode_plain_immediate(uint64_t address, uint32_t word, struct instruction *out)
{
    enum { ADDW = 0, MOVW = 4, SUBW = 10, MOVT = 12 };
    unsigned opcode = bits(word, 24, 20), a = bits(word, 19, 16), target = bits(word, 11, 8);
    int64_t number = immediate_field(word);

    if (target == ARM_PC)
        return;
    if ((opcode == ADDW || opcode == SUBW) && a == ARM_PC)
        emit_set(out, target,
                 (int64_t)((address + 4) & ~(uint64_t)3) + (opcode ? -number : number));
    else if (opcode == ADDW || opcode == SUBW)
        emit_add(out, target, a, opcode == ADDW ? number : -number);
    else if (opcode == MOVW)
        emit_set(out, target, a << 12 | number);
    else if (opcode == MOVT)
        emit_insert(out, target, a << 12 | number, 16);
    else
        emit_clobber(out, target);
}

/* Pairs, exclusive accesses, TBB and TBH. */
static void decode_pair(const struct code *code, uint64_t address, uint32_t word,
                        struct instruction *out)
{
    struct arm_access access = {
        .is_load = bit(word, 20),
        .is_indexed = bit(word, 24),
        .writes_back = bit(word, 21),
        .size = 8,
        .first = bits(word, 15, 12),
        .second = bits(word, 11, 8),
        .base = bits(word, 19, 16),
        .offset = (bit(word, 23) ? 4 : -4) * (int32_t)bits(word, 7, 0),
    };

    if (access.is_indexed || access.writes_back) {
        arm_emit_access(code, address + 4, &access, out);
    } else if ((word & 0xfff0ffe0) == 0xe8d0f000) { /* TBB or TBH */
        out->flow = FLOW_TABLE;
        out->table = (struct jump_table){
            .start = address + 4, .base = address + 4, .entry_size = 1 + bit(word, 4), .shift = 1};
    } else if (access.is_load) {
        emit_clobber(out, access.first);
    }
}

/* Loads and stores of one register. */
static bool decode_access(const struct code *code, uint64_t address, uint32_t word,
                          struct instruction *out)
{
    struct arm_access access = {
        .is_load = bit(word, 20),
        .is_indexed = true,
        .size = 1U << bits(word, 22, 21),
        .first = bits(word, 15, 12),
        .base = bits(word, 19, 16),
        .offset = (bit(word, 23) ? 1 : -1) * (int32_t)bits(word, 11, 0),
    };

    if (bit(word, 24) && !access.is_load) /* Vector elements */
        return true;
    if (access.size == 8)
        return false;
    if (access.first == ARM_PC && access.size < 4) /* Prefetches */
        return true;
    if (!bit(word, 23) && access.base != ARM_PC) {
        if (!bit(word, 11)) { /* The offset is a register. */
            if (access.is_load && access.first == ARM_PC)
                arm_emit_word_table(address + 4, false, out);
            else if (access.is_load)
                emit_clobber(out, access.first);
            return bits(word, 10, 6) == 0;
        }
        access.is_indexed = bit(word, 10);
        access.writes_back = bit(word, 8);
        access.offset = (bit(word, 9) ? 1 : -1) * (int32_t)bits(word, 7, 0);
    }
    arm_emit_access(code, address + 4, &access, out);
    return true;
}

bool decode_thumb2(const struct code *code, uint64_t address, uint32_t word,
                   struct instruction *out)
{
    unsigned group = bits(word, 28, 25);

    out->size = 4;
    out->is_padding = word == WIDE_NOP;
    if (group == 4 && bit(word, 22)) {
        decode_pair(code, address, word, out);
    } else if (group == 4) {
        arm_emit_multiple(word, out);
        /* User code has no SRS or RFE, and SP is never in the list. */
        return bit(word, 24) != bit(word, 23) && !bit(word, ARM_SP);
    } else if (group == 5 && (word & 0x70f0) == 0) { /* With an unshifted register */
        decode_data(word, bits(word, 3, 0), 0, out);
    } else if (group == 5 || group == 13) { /* Shifts, multiplications and the like */
        emit_clobber(out, bits(word, 11, 8));
    } else if (group >> 2 == 2 && bit(word, 15)) {
        return decode_branch(code, address, word, out);
    } else if (group >> 2 == 2 && bit(word, 25)) {
        decode_plain_immediate(address, word, out);
    } else if (group >> 2 == 2) { /* With a modified immediate */
        decode_data(word, REGISTER_NONE, thumb_expand_immediate(word), out);
    } else if (group == 12) {
        return decode_access(code, address, word, out);
    } else {
        arm_emit_coprocessor(word, address + 4, out);
    }
    return true;
}
