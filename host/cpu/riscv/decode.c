/* RISC-V, with its compressed instructions. */
#include "host/cpu/riscv/riscv.h"
#include "host/unwind/code_analysis/decoder.h"

enum { RA = 1, SP, T0 = 5 };

enum {
    LOAD = 0x03,
    OP_IMM = 0x13,
    AUIPC = 0x17,
    OP_IMM_32 = 0x1b,
    STORE = 0x23,
    AMO = 0x2f,
    OP = 0x33,
    LUI = 0x37,
    OP_32 = 0x3b,
    BRANCH = 0x63,
    JALR = 0x67,
    JAL = 0x6f,
    SYSTEM = 0x73,
};

/* With -msave-restore, a prologue is a call that links in t0. */
static void emit_direct(uint64_t after, unsigned link, uint64_t target, struct instruction *out)
{
    emit_flow(out, link == RA ? FLOW_CALL : FLOW_JUMP, target);
    if (link == T0) {
        emit_set(out, T0, (int64_t)after);
        out->is_millicode = true;
    }
}

static void emit_indirect(unsigned link, unsigned number, struct instruction *out)
{
    if (link == RA)
        out->flow = FLOW_CALL;
    else if (link != REGISTER_NONE) /* A PLT stub links in t1. */
        emit_jump_to(out, FLOW_TAIL_CALL, number);
    else
        emit_jump_to(out, number == RA ? FLOW_RETURN : FLOW_INDIRECT, number);
}

static void decode_jalr(const struct code *code, uint64_t address, uint32_t word,
                        struct instruction *out)
{
    uint32_t before;

    if (code_fetch32(code, address - 4, &before) && bits(before, 6, 0) == AUIPC &&
        register_at(before, 7) == register_at(word, 15))
        emit_direct(address + 4, register_at(word, 7),
                    address - 4 + (int32_t)(before & ~0xfffU) + sign_extend(word >> 20, 12), out);
    else
        emit_indirect(register_at(word, 7), register_at(word, 15), out);
}

static void decode_full(const struct code *code, uint64_t address, uint32_t word,
                        struct instruction *out)
{
    unsigned opcode = bits(word, 6, 0), function = bits(word, 14, 12);
    unsigned target = register_at(word, 7), a = register_at(word, 15), b = register_at(word, 20);
    bool is_word = 1U << function == code->word_size;
    int64_t number = sign_extend(word >> 20, 12);

    if (opcode == LOAD && is_word)
        emit_transfer(out, true, target, a, number);
    else if (opcode == STORE && is_word)
        emit_transfer(out, false, b, a, (number & ~31) | bits(word, 11, 7));
    else if ((opcode == OP_IMM || opcode == OP_IMM_32) && function == 0)
        emit_add(out, target, a, number);
    else if (opcode == OP_IMM && function == 1 && number >> 6 == 0)
        emit_number(out, OPERATION_SHIFT_LEFT, target, a, number);
    else if (opcode == OP && function == 0 && (word & 0xbe000000) == 0)
        emit(out, bit(word, 30) ? OPERATION_SUBTRACT : OPERATION_ADD, target, a, b, 0);
    else if (opcode == LUI)
        emit_set(out, target, (int32_t)(word & ~0xfffU));
    else if (opcode == BRANCH)
        emit_flow(out, FLOW_BRANCH,
                  address + sign_extend(bit(word, 31) << 12 | bit(word, 7) << 11 |
                                            bits(word, 30, 25) << 5 | bits(word, 11, 8) << 1,
                                        13));
    else if (opcode == JAL)
        emit_direct(address + 4, target,
                    address + sign_extend(bit(word, 31) << 20 | bits(word, 19, 12) << 12 |
                                              bit(word, 20) << 11 | bits(word, 30, 21) << 1,
                                          21),
                    out);
    else if (opcode == JALR)
        decode_jalr(code, address, word, out);
    else if (opcode == SYSTEM && function == 0)
        out->flow = word == SYSTEM ? FLOW_SYSCALL : FLOW_TRAP;
    else if (opcode == LOAD || opcode == AMO || opcode == SYSTEM || (opcode & 0x50) == 0x10)
        emit_clobber(out, target);
}

/* Loads and stores through the stack pointer, whose offsets are scattered by size and direction. */
static void decode_stack_access(const struct code *code, uint32_t half, struct instruction *out)
{
    bool is_load = !bit(half, 15), is_double = bit(half, 13);
    unsigned offset;

    if (is_double != (code->word_size == 8)) {
        if (is_load && !is_double)
            emit_clobber(out, register_at(half, 7));
        return;
    }
    if (is_load)
        offset = bit(half, 12) << 5 | (is_double ? bits(half, 6, 5) << 3 | bits(half, 4, 2) << 6
                                                 : bits(half, 6, 4) << 2 | bits(half, 3, 2) << 6);
    else
        offset = is_double ? bits(half, 12, 10) << 3 | bits(half, 9, 7) << 6
                           : bits(half, 12, 9) << 2 | bits(half, 8, 7) << 6;
    emit_transfer(out, is_load, register_at(half, is_load ? 7 : 2), SP, offset);
}

static void decode_quadrant_1(const struct code *code, uint64_t address, uint32_t half,
                              struct instruction *out)
{
    unsigned function = bits(half, 15, 13), target = register_at(half, 7);
    int64_t number = sign_extend(bit(half, 12) << 5 | bits(half, 6, 2), 6);

    if (function == 5 || (function == 1 && code->word_size == 4))
        emit_flow(out, function == 5 ? FLOW_JUMP : FLOW_CALL,
                  address + sign_extend(bit(half, 12) << 11 | bit(half, 8) << 10 |
                                            bits(half, 10, 9) << 8 | bit(half, 6) << 7 |
                                            bit(half, 7) << 6 | bit(half, 2) << 5 |
                                            bit(half, 11) << 4 | bits(half, 5, 3) << 1,
                                        12));
    else if (function <= 2)
        emit_add(out, target, function == 2 ? REGISTER_NONE : target, number);
    else if (function == 3 && target == SP)
        emit_add(out, SP, SP,
                 sign_extend(bit(half, 12) << 9 | bits(half, 4, 3) << 7 | bit(half, 5) << 6 |
                                 bit(half, 2) << 5 | bit(half, 6) << 4,
                             10));
    else if (function == 3)
        emit_set(out, target, number * 4096);
    else if (function == 4)
        emit_clobber(out, 8 + bits(half, 9, 7));
    else
        emit_flow(out, FLOW_BRANCH,
                  address + sign_extend(bit(half, 12) << 8 | bits(half, 6, 5) << 6 |
                                            bit(half, 2) << 5 | bits(half, 11, 10) << 3 |
                                            bits(half, 4, 3) << 1,
                                        9));
}

static void decode_quadrant_2(const struct code *code, uint32_t half, struct instruction *out)
{
    unsigned function = bits(half, 15, 13), target = register_at(half, 7), b = register_at(half, 2);

    if (function == 0)
        emit_number(out, OPERATION_SHIFT_LEFT, target, target,
                    bit(half, 12) << 5 | bits(half, 6, 2));
    else if (function & 2)
        decode_stack_access(code, half, out);
    else if (function == 4 && b != REGISTER_NONE)
        emit(out, OPERATION_ADD, target, bit(half, 12) ? target : REGISTER_NONE, b, 0);
    else if (function == 4 && target == REGISTER_NONE)
        out->flow = FLOW_TRAP;
    else if (function == 4)
        emit_indirect(bit(half, 12) ? RA : REGISTER_NONE, target, out);
}

bool riscv_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    uint32_t word;

    if (address & 1 || !code_fetch16(code, address, &word) || word == 0)
        return false;
    out->size = (word & 3) == 3 ? 4 : 2;
    if (out->size == 4 && (bits(word, 4, 2) == 7 || !code_fetch32(code, address, &word)))
        return false;
    out->is_padding = word == 1 || word == OP_IMM;
    if (out->size == 4)
        decode_full(code, address, word, out);
    else if ((word & 3) == 1)
        decode_quadrant_1(code, address, word, out);
    else if ((word & 3) == 2)
        decode_quadrant_2(code, word, out);
    else if (bits(word, 15, 13) == 0)
        emit_add(out, 8 + bits(word, 4, 2), SP,
                 bits(word, 10, 7) << 6 | bits(word, 12, 11) << 4 | bit(word, 5) << 3 |
                     bit(word, 6) << 2);
    else if (bits(word, 15, 14) == 1)
        emit_clobber(out, 8 + bits(word, 4, 2));
    return true;
}
