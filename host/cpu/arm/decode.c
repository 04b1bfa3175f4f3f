/* The ARM (A32) instruction set, and what Thumb shares with it. */
#include "host/cpu/arm/decode.h"

enum { MOV_LR_PC = 0x01a0e00f, WITHOUT_CONDITION = 0x0fffffff };
enum { DATA_SUB = 2, DATA_RSB, DATA_ADD, DATA_ORR = 12, DATA_MOV, DATA_BIC, DATA_MVN };

/* A load from a literal pool. The constant matters, since it may be a large frame's size. */
static void emit_literal(const struct code *code, uint64_t address, const struct arm_access *access,
                         struct instruction *out)
{
    uint64_t value;

    out->literal = address;
    out->literal_size = access->size;
    if (access->size == 4 && code_read(code, address, 4, &value))
        emit_set(out, arm_target(access->first), (int32_t)value);
    else
        emit_clobber(out, arm_target(access->first));
    if (access->size == 8)
        emit_clobber(out, access->second);
}

void arm_emit_access(const struct code *code, uint64_t pc, const struct arm_access *access,
                     struct instruction *out)
{
    int32_t offset = access->is_indexed ? access->offset : 0;

    /* Loading the PC is a return if it pops, and else a tail call, as in a PLT stub. */
    if (access->is_load && access->first == ARM_PC && access->size == 4)
        out->flow = access->base == ARM_SP ? FLOW_RETURN : FLOW_TAIL_CALL;
    if (access->base == ARM_PC) {
        if (access->is_load)
            emit_literal(code, (pc & ~(uint64_t)3) + offset, access, out);
        return;
    }
    if (access->size == 8) {
        emit_add(out, REGISTER_SCRATCH, access->base, offset);
        emit_transfer(out, access->is_load, access->first, REGISTER_SCRATCH, 0);
        emit_transfer(out, access->is_load, access->second, REGISTER_SCRATCH, 4);
    } else if (access->size == 4) {
        emit_transfer(out, access->is_load, arm_target(access->first), access->base, offset);
    } else if (access->is_load) {
        emit_clobber(out, access->first);
    }
    if (access->writes_back)
        emit_add(out, access->base, access->base, access->offset);
}

void arm_emit_multiple(uint32_t word, struct instruction *out)
{
    unsigned base = bits(word, 19, 16), list = bits(word, 15, 0);
    bool before = bit(word, 24), up = bit(word, 23), is_load = bit(word, 20);
    int size = 4 * __builtin_popcount(list), offset = (up ? 0 : -size) + (before == up ? 4 : 0);

    /* The lowest register is at the lowest address, `offset`, whichever way the instruction counts.
     * The base may be among the registers loaded, so address them all from a copy. */
    emit_add(out, REGISTER_SCRATCH, base, 0);
    for (unsigned left = list; left; left &= left - 1, offset += 4)
        emit_transfer(out, is_load, arm_target(__builtin_ctz(left)), REGISTER_SCRATCH, offset);
    if (bit(word, 21) && !(is_load && bit(list, base)))
        emit_add(out, base, base, up ? size : -size);
    if (is_load && bit(list, ARM_PC))
        out->flow = FLOW_RETURN;
}

void arm_emit_coprocessor(uint32_t word, uint64_t pc, struct instruction *out)
{
    unsigned base = bits(word, 19, 16), first = bits(word, 15, 12);
    int offset = (bit(word, 23) ? 4 : -4) * (int)bits(word, 7, 0);

    if (bits(word, 27, 21) == 0x62) { /* MCRR and MRRC: two registers to or from it. */
        if (bit(word, 20)) {
            emit_clobber(out, first);
            emit_clobber(out, base);
        }
    } else if (bits(word, 27, 25) == 6) { /* Loads and stores, with VPUSH and VPOP. */
        if (base == ARM_PC) {
            out->literal = (pc & ~(uint64_t)3) + offset;
            out->literal_size = bit(word, 8) ? 8 : 4;
        } else if (bit(word, 21)) {
            emit_add(out, base, base, offset);
        }
    } else if (bits(word, 27, 24) == 14 && bit(word, 20) && bit(word, 4)) { /* MRC, VMOV and VMRS */
        emit_clobber(out, first);
    }
}

void arm_emit_word_table(uint64_t after, bool is_relative, struct instruction *out)
{
    uint64_t start = (after + 3) & ~(uint64_t)3;

    out->flow = FLOW_TABLE;
    out->table = (struct jump_table){
        .start = start, .base = is_relative ? start : 0, .entry_size = 4, .is_signed = is_relative};
}

/* Eight bits, rotated right by an even count. */
static int32_t arm_expand_immediate(uint32_t word)
{
    unsigned rotation = 2 * bits(word, 11, 8);

    return (int32_t)(bits(word, 7, 0) >> rotation | bits(word, 7, 0) << (-rotation & 31));
}

static void decode_data_immediate(uint32_t word, uint64_t pc, unsigned target,
                                  struct instruction *out)
{
    unsigned opcode = bits(word, 24, 21), a = bits(word, 19, 16);
    int64_t number = arm_expand_immediate(word);

    if (opcode == DATA_ADD || opcode == DATA_SUB) {
        number = opcode == DATA_ADD ? number : -number;
        if (a == ARM_PC)
            emit_set(out, target, (int64_t)pc + number);
        else
            emit_add(out, target, a, number);
    } else if (opcode == DATA_MOV || opcode == DATA_MVN) {
        emit_set(out, target, opcode == DATA_MOV ? number : ~number);
    } else if (opcode == DATA_ORR) {
        emit_number(out, OPERATION_OR, target, a, number);
    } else {
        emit_clobber(out, target);
    }
}

/* Data processing. With the PC as its target, it is a jump. */
static void decode_data(uint32_t word, uint64_t address, struct instruction *out)
{
    unsigned opcode = bits(word, 24, 21), a = bits(word, 19, 16), b = bits(word, 3, 0);
    unsigned target = arm_target(bits(word, 15, 12));
    bool is_unshifted = bits(word, 11, 4) == 0;

    if (opcode >> 2 == 2) /* Comparisons */
        return;
    if (bit(word, 25))
        decode_data_immediate(word, address + 8, target, out);
    else if (is_unshifted && opcode == DATA_MOV)
        emit_add(out, target, b, 0);
    else if (is_unshifted && (opcode == DATA_ADD || opcode == DATA_SUB))
        emit(out, opcode == DATA_ADD ? OPERATION_ADD : OPERATION_SUBTRACT, target, a, b, 0);
    else
        emit_clobber(out, target);
    if (target != REGISTER_DESTINATION)
        return;
    out->flow = opcode == DATA_MOV && is_unshifted && b == ARM_LR ? FLOW_RETURN : FLOW_INDIRECT;
    /* "add pc, rX, rY" ends a switch in position-independent code. */
    if (opcode == DATA_ADD && !bit(word, 25) && is_unshifted && a != ARM_PC && b != ARM_PC)
        arm_emit_word_table(address + 4, true, out);
}

/* Halfwords, signed bytes and doublewords. */
static void decode_extra_access(const struct code *code, uint64_t address, uint32_t word,
                                struct instruction *out)
{
    bool is_pair = !bit(word, 20) && bit(word, 6);
    int32_t offset = (int32_t)(bits(word, 11, 8) << 4 | bits(word, 3, 0));
    struct arm_access access = {
        .is_load = is_pair ? !bit(word, 5) : bit(word, 20),
        .is_indexed = bit(word, 24),
        .writes_back = !bit(word, 24) || bit(word, 21),
        .size = is_pair ? 8 : 2,
        .first = bits(word, 15, 12),
        .second = bits(word, 15, 12) | 1,
        .base = bits(word, 19, 16),
        .offset = bit(word, 23) ? offset : -offset,
    };

    if (bit(word, 22)) /* The offset is an immediate. */
        arm_emit_access(code, address + 8, &access, out);
    else if (access.is_load)
        emit_clobber(out, access.first);
}

/* LDR, STR, LDRB and STRB. */
static void decode_access(const struct code *code, uint64_t address, uint32_t word,
                          struct instruction *out)
{
    struct arm_access access = {
        .is_load = bit(word, 20),
        .is_indexed = bit(word, 24),
        .writes_back = !bit(word, 24) || bit(word, 21),
        .size = bit(word, 22) ? 1 : 4,
        .first = bits(word, 15, 12),
        .base = bits(word, 19, 16),
        .offset = (bit(word, 23) ? 1 : -1) * (int32_t)bits(word, 11, 0),
    };

    if (!bit(word, 25)) {
        arm_emit_access(code, address + 8, &access, out);
        return;
    }
    /* The offset is a register, so the address is unknown. Loading the PC that way is a switch. */
    if (access.writes_back)
        emit_clobber(out, access.base);
    if (access.is_load)
        emit_clobber(out, arm_target(access.first));
    if (access.is_load && access.first == ARM_PC)
        arm_emit_word_table(address + (access.base == ARM_PC ? 8 : 4), false, out);
}

static void decode_miscellaneous(uint32_t word, struct instruction *out)
{
    unsigned number = bits(word, 3, 0), target = bits(word, 15, 12);
    uint32_t half = bits(word, 19, 16) << 12 | bits(word, 11, 0);

    if (bits(word, 27, 4) == 0x12fff1) /* BX */
        emit_jump_to(out, number == ARM_LR ? FLOW_RETURN : FLOW_INDIRECT, number);
    else if (bits(word, 27, 4) == 0x12fff3) /* BLX to a register */
        out->flow = FLOW_CALL;
    else if (bits(word, 27, 20) == 0x30) /* MOVW */
        emit_set(out, target, half);
    else if (bits(word, 27, 20) == 0x34) /* MOVT */
        emit_insert(out, target, half, 16);
    else if (!bit(word, 25)) /* MRS, CLZ and the like; or with bit 7, halfword multiplications */
        emit_clobber(out, bit(word, 7) ? bits(word, 19, 16) : target);
}

static void decode_conditional(const struct code *code, uint64_t address, uint32_t word,
                               struct instruction *out)
{
    unsigned group = bits(word, 27, 25);

    if (group == 0 && bits(word, 7, 4) == 9) { /* Multiplications and exclusive accesses */
        emit_clobber(out, bit(word, 24) ? bits(word, 15, 12) : bits(word, 19, 16));
    } else if (group == 0 && bit(word, 7) && bit(word, 4)) {
        decode_extra_access(code, address, word, out);
    } else if (group <= 1) {
        if (bits(word, 24, 23) == 2 && !bit(word, 20))
            decode_miscellaneous(word, out);
        else
            decode_data(word, address, out);
    } else if (group == 3 && bit(word, 4)) { /* Media instructions, and UDF */
        if (bits(word, 24, 20) == 31 && bits(word, 7, 5) == 7)
            out->flow = FLOW_TRAP;
        else
            emit_clobber(out, bits(word, 24, 23) == 2 ? bits(word, 19, 16) : bits(word, 15, 12));
    } else if (group <= 3) {
        decode_access(code, address, word, out);
    } else if (group == 4) {
        arm_emit_multiple(word, out);
    } else if (group == 5) { /* B and BL */
        emit_flow(out, bit(word, 24) ? FLOW_CALL : FLOW_JUMP,
                  address + 8 + 4 * sign_extend(word, 24));
    } else if (bits(word, 27, 24) == 15) { /* SVC */
        out->flow = FLOW_SYSCALL;
    } else {
        arm_emit_coprocessor(word, address + 8, out);
    }
}

/* The number of cases in a switch, from the "cmp rX, #last" before its jump; or 0. */
static unsigned count_cases(const struct code *code, uint64_t address)
{
    uint32_t word;

    for (unsigned back = 4; back <= CHECK_DISTANCE && code_fetch32(code, address - back, &word);
         back += 4)
        if ((word & 0xfff0f000) == 0xe3500000)
            return (uint32_t)arm_expand_immediate(word) + 1;
    return 0;
}

bool arm_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    uint32_t word, before;

    if (address & 1)
        return decode_thumb(code, address - 1, out);
    if (address & 2 || !code_fetch32(code, address, &word))
        return false;
    out->size = 4;
    /* Zeros, "mov r0, r0" and NOP. */
    out->is_padding = word == 0 || word == 0xe1a00000 || word == 0xe320f000;
    /* The unconditional instructions. Only BLX to a label matters, which calls Thumb code. An
     * undefined group, and the kernel's SRS and RFE, show that this is no user code. */
    if (bits(word, 31, 28) == 15) {
        if (bits(word, 27, 25) == 5)
            emit_flow(out, FLOW_CALL, address + 9 + 4 * sign_extend(word, 24) + 2 * bit(word, 24));
        return bits(word, 27, 24) != 15 && bits(word, 27, 25) != 4;
    }
    out->condition = bits(word, 31, 28);
    decode_conditional(code, address, word, out);
    /* Before there was BLX, a call through a pointer was "mov lr, pc" and a jump. */
    if (out->flow >= FLOW_TABLE && code_fetch32(code, address - 4, &before) &&
        (before & WITHOUT_CONDITION) == MOV_LR_PC)
        emit_flow(out, FLOW_CALL, 0);
    if (out->flow == FLOW_TABLE)
        out->table.count = count_cases(code, address);
    return true;
}
