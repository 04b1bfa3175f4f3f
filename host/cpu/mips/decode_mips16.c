/* MIPS16e, as o32 programs use it. An instruction is one halfword, or two where EXTEND comes first
 * to widen its constant. Jumps and calls have a delay slot, which is decoded with them; branches
 * have none. */
#include "host/cpu/mips/mips16.h"

enum { A3 = 7, S0 = 16, S1, S2, T8 = 24, S8 = 30, NOP = 0x6500 };

/* An instruction's parts. */
struct mips16_fields {
    uint32_t half;
    uint32_t prefix; /* EXTEND, or 0. */
    uint64_t after;  /* With the mode bit. */
    uint64_t base;   /* What an offset from the PC counts from. */
};

static unsigned short_register(uint32_t half, unsigned low)
{
    unsigned field = bits(half, low + 2, low);

    return field < 2 ? S0 + field : field;
}

/* An extended constant has 16 bits with a sign, and no scale. */
static int64_t extended(const struct mips16_fields *fields)
{
    return sign_extend(bits(fields->prefix, 4, 0) << 11 | bits(fields->prefix, 10, 5) << 5 |
                           bits(fields->half, 4, 0),
                       16);
}

static int64_t unsigned_constant(const struct mips16_fields *fields, unsigned width, int scale)
{
    return fields->prefix ? extended(fields) : (int64_t)bits(fields->half, width - 1, 0) * scale;
}

static int64_t signed_constant(const struct mips16_fields *fields, unsigned width, int scale)
{
    return fields->prefix ? extended(fields) : sign_extend(fields->half, width) * scale;
}

static void emit_branch(const struct mips16_fields *fields, enum flow flow, unsigned width,
                        struct instruction *out)
{
    emit_flow(out, flow, fields->after + 2 * signed_constant(fields, width, 1));
}

/* SAVE lowers SP and stores registers at the top of the new frame. RESTORE undoes that. Either may
 * move argument registers too, which lie outside or below the others and are of no interest. */
static void decode_save_restore(const struct mips16_fields *fields, struct instruction *out)
{
    bool is_restore = !bit(fields->half, 7);
    unsigned more = bits(fields->prefix, 10, 8); /* How many of s2 to s7, and s8. */
    int size = 8 * (int)(bits(fields->prefix, 7, 4) << 4 | bits(fields->half, 3, 0));
    int offset;

    if (!fields->prefix && !size)
        size = 128;
    offset = is_restore ? size : 0;
    if (bit(fields->half, 6))
        emit_transfer(out, is_restore, MIPS_RA, MIPS_SP, offset -= 4);
    for (; more; more--)
        emit_transfer(out, is_restore, more == 7 ? S8 : S2 + more - 1, MIPS_SP, offset -= 4);
    if (bit(fields->half, 4))
        emit_transfer(out, is_restore, S1, MIPS_SP, offset -= 4);
    if (bit(fields->half, 5))
        emit_transfer(out, is_restore, S0, MIPS_SP, offset - 4);
    if (is_restore && bits(fields->prefix, 3, 0))
        for (unsigned number = A3 - 3; number <= A3; number++)
            emit_clobber(out, number);
    emit_add(out, MIPS_SP, MIPS_SP, is_restore ? size : -size);
}

static bool decode_i8(const struct mips16_fields *fields, struct instruction *out)
{
    uint32_t half = fields->half;
    unsigned target = bits(half, 4, 3) << 3 | bits(half, 7, 5);

    switch (bits(half, 10, 8)) {
    case I8_BTEQZ:
    case I8_BTNEZ:
        emit_branch(fields, FLOW_BRANCH, 8, out);
        return true;
    case I8_SW_RA:
        emit_transfer(out, false, MIPS_RA, MIPS_SP, unsigned_constant(fields, 8, 4));
        return true;
    case I8_ADJUST_SP:
        emit_add(out, MIPS_SP, MIPS_SP, signed_constant(fields, 8, 8));
        return true;
    case I8_SAVE_RESTORE:
        decode_save_restore(fields, out);
        return true;
    case I8_MOVE_TO_ANY:
        emit_add(out, target ? target : REGISTER_NONE, short_register(half, 0), 0);
        return !fields->prefix;
    case I8_MOVE_FROM_ANY:
        emit_add(out, short_register(half, 5), register_at(half, 0), 0);
        return true;
    default:
        return false;
    }
}

/* Bit 7 says that there is no delay slot, bit 6 that it links, and bit 5 that it goes to ra. */
static bool decode_register_jump(uint32_t half, struct instruction *out)
{
    if (bit(half, 5)) {
        emit_jump_to(out, FLOW_RETURN, MIPS_RA);
        return !bit(half, 6) && !bits(half, 10, 8);
    }
    if (bit(half, 6))
        out->flow = FLOW_CALL;
    else
        emit_jump_to(out, FLOW_INDIRECT, short_register(half, 8));
    return true;
}

static bool decode_register_pair(uint32_t half, struct instruction *out)
{
    enum { JUMP, SDBBP, SLT, SLTU, SLLV, BREAK, SRLV, SRAV };
    enum { CMP = 10, NEG, AND, OR, XOR, NOT, MFHI, CONVERT, MFLO, MULT = 24, MULTU, DIV, DIVU };
    unsigned x = short_register(half, 8), y = short_register(half, 5);

    switch (bits(half, 4, 0)) {
    case JUMP:
        return decode_register_jump(half, out);
    case SDBBP:
    case BREAK:
        out->flow = FLOW_TRAP;
        return true;
    case SLT:
    case SLTU:
    case CMP:
        emit_clobber(out, T8);
        return true;
    case SLLV:
    case SRLV:
    case SRAV:
        emit_clobber(out, y);
        return true;
    case NEG:
        emit(out, OPERATION_SUBTRACT, x, REGISTER_NONE, y, 0);
        return true;
    case AND:
    case OR:
    case XOR:
    case NOT:
    case MFHI:
    case CONVERT:
    case MFLO:
        emit_clobber(out, x);
        return true;
    case MULT:
    case MULTU:
    case DIV:
    case DIVU:
        return true;
    default:
        return false;
    }
}

/* A large frame's size is such a constant. Compilers put their pools after the code. */
static void decode_literal_load(const struct code *code, const struct mips16_fields *fields,
                                struct instruction *out)
{
    uint64_t address = (uint32_t)(fields->base + unsigned_constant(fields, 8, 4)), value;

    if (address % 4 || address < fields->base || !code_read(code, address, 4, &value)) {
        emit_clobber(out, short_register(fields->half, 8));
        return;
    }
    out->literal = address;
    out->literal_size = 4;
    emit_set(out, short_register(fields->half, 8), (int32_t)value);
}

/* MIPS16e2 gives a meaning to three bits that are zero in MIPS16e's extended forms: other base
 * registers than SP, and LUI, ORI and the like. None of those makes a frame. */
static bool decode_mips16e2(const struct mips16_fields *fields, struct instruction *out)
{
    unsigned opcode = bits(fields->half, 15, 11);

    if (!fields->prefix || !bits(fields->half, 7, 5) ||
        (opcode != ADDIU_SP && opcode != LI && opcode != LW_SP && opcode != SW_SP))
        return false;
    if (opcode != SW_SP)
        emit_clobber(out, short_register(fields->half, 8));
    return true;
}

static void decode_shift(const struct mips16_fields *fields, struct instruction *out)
{
    unsigned x = short_register(fields->half, 8), y = short_register(fields->half, 5);
    unsigned amount = bits(fields->half, 4, 2);

    if (fields->prefix && amount) /* MIPS16e2's EXT and INS write the second register. */
        emit_clobber(out, y);
    if (bits(fields->half, 1, 0) || (fields->prefix && amount))
        emit_clobber(out, x);
    else if (fields->prefix)
        emit_number(out, OPERATION_SHIFT_LEFT, x, y, bits(fields->prefix, 10, 6));
    else
        emit_number(out, OPERATION_SHIFT_LEFT, x, y, amount ? amount : 8);
}

/* ADDIU with two registers has a constant of 4 bits, or 15 if extended. */
static int64_t short_addend(const struct mips16_fields *fields)
{
    uint32_t high = bits(fields->prefix, 3, 0) << 11 | bits(fields->prefix, 10, 4) << 4;

    return sign_extend(high | bits(fields->half, 3, 0), fields->prefix ? 15 : 4);
}

/* False for JAL and EXTEND, and for the instructions of 64-bit programs. */
static bool decode_fields(const struct code *code, const struct mips16_fields *fields,
                          struct instruction *out)
{
    uint32_t half = fields->half;
    unsigned opcode = bits(half, 15, 11), x = short_register(half, 8), y = short_register(half, 5);

    if (decode_mips16e2(fields, out))
        return true;
    switch (opcode) {
    case ADDIU_SP:
        emit_add(out, x, MIPS_SP, unsigned_constant(fields, 8, 4));
        return true;
    case ADDIU_PC:
        emit_set(out, x, (int64_t)fields->base + unsigned_constant(fields, 8, 4));
        return true;
    case B:
        emit_branch(fields, FLOW_JUMP, 11, out);
        return true;
    case BEQZ:
    case BNEZ:
        emit_branch(fields, FLOW_BRANCH, 8, out);
        return true;
    case SHIFT:
        decode_shift(fields, out);
        return bits(half, 1, 0) != 1;
    case ADDIU_PAIR:
        emit_add(out, y, x, short_addend(fields));
        return !bit(half, 4);
    case ADDIU:
        emit_add(out, x, x, signed_constant(fields, 8, 1));
        return true;
    case SLTI:
    case SLTIU:
    case CMPI:
        emit_clobber(out, T8);
        return true;
    case I8:
        return decode_i8(fields, out);
    case LI:
        emit_set(out, x, unsigned_constant(fields, 8, 1) & 0xffff);
        return true;
    case LB:
    case LH:
    case LBU:
    case LHU:
        emit_clobber(out, y);
        return true;
    case LW_SP:
    case SW_SP:
        emit_transfer(out, opcode == LW_SP, x, MIPS_SP, unsigned_constant(fields, 8, 4));
        return true;
    case LW:
    case SW:
        emit_transfer(out, opcode == LW, y, x, unsigned_constant(fields, 5, 4));
        return true;
    case LW_PC:
        decode_literal_load(code, fields, out);
        return true;
    case SB:
    case SH:
        return true;
    case RRR:
        emit(out, bit(half, 1) ? OPERATION_SUBTRACT : OPERATION_ADD, short_register(half, 2), x, y,
             0);
        return bit(half, 0) && !fields->prefix;
    case RR:
        return !fields->prefix && decode_register_pair(half, out);
    default:
        return false;
    }
}

/* The halfword after a jump. An offset from the PC there counts from the jump. */
static bool decode_delay_slot(const struct code *code, uint64_t pc, struct instruction *out)
{
    struct mips16_fields slot = {.base = pc & ~(uint64_t)3};
    enum flow flow = out->flow;

    out->flow = FLOW_NEXT;
    if (!code_fetch16(code, pc + out->size, &slot.half) || !decode_fields(code, &slot, out) ||
        out->flow != FLOW_NEXT)
        return false;
    out->size += 2;
    /* A function expects its own address in t9, so a jump that sets t9 leads to one. */
    out->flow = flow == FLOW_INDIRECT && (slot.half & ~7U) == 0x6538 ? FLOW_TAIL_CALL : flow;
    return true;
}

/* JAL stays in MIPS16e code, and JALX leaves it. */
static bool decode_direct_call(const struct code *code, uint64_t pc, uint32_t first,
                               struct instruction *out)
{
    uint32_t second;

    if (!code_fetch16(code, pc + 2, &second))
        return false;

    uint32_t index = bits(first, 4, 0) << 21 | bits(first, 9, 5) << 16 | second;

    out->size = 4;
    emit_flow(out, FLOW_CALL, ((pc + 4) & ~(uint64_t)0xfffffff) | index << 2 | !bit(first, 10));
    return decode_delay_slot(code, pc, out);
}

/* The assembler pads with NOPs and the linker with zeros. At the start of a word either may also be
 * half of the MIPS32 instruction that begins the next function. */
static bool is_padding(const struct code *code, uint64_t pc, uint32_t half)
{
    uint32_t next;

    return (half == NOP || !half) &&
           (pc & 2 || (code_fetch16(code, pc + 2, &next) && next == half));
}

bool mips16_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    uint64_t pc = address - 1;
    struct mips16_fields fields = {.after = address + 2, .base = pc & ~(uint64_t)3};

    if (!code_fetch16(code, pc, &fields.half))
        return false;
    if (bits(fields.half, 15, 11) == JAL)
        return decode_direct_call(code, pc, fields.half, out);
    out->is_padding = is_padding(code, pc, fields.half);
    if (bits(fields.half, 15, 11) == EXTEND) {
        fields.prefix = fields.half;
        fields.after += 2;
        if (!code_fetch16(code, pc + 2, &fields.half))
            return false;
    }
    out->size = fields.after - address;
    if (!decode_fields(code, &fields, out))
        return false;
    if (bits(fields.half, 15, 11) != RR || bits(fields.half, 4, 0))
        return true;
    if (!bit(fields.half, 7) && !decode_delay_slot(code, pc, out))
        return false;
    if (out->flow == FLOW_INDIRECT)
        mips16_find_table(code, pc, out);
    return true;
}
