/* MIPS32 and MIPS64 before release 6. A branch and its delay slot are one instruction, as they are
 * to an interrupt. */
#include "host/cpu/mips/mips.h"
#include "host/unwind/code_analysis/decoder.h"

enum { S2 = 18, T9 = 25, RA = MIPS_RA };

enum {
    SPECIAL,
    REGIMM,
    J,
    JAL,
    BEQ,
    BNE,
    BLEZ,
    BGTZ,
    ADDI,
    ADDIU,
    SLTI,
    SLTIU,
    ANDI,
    ORI,
    XORI,
    LUI,
    COP0,
    COP1,
    COP2,
    COP1X,
    BEQL,
    BNEL,
    BLEZL,
    BGTZL,
    DADDI,
    DADDIU,
    LDL,
    LDR,
    SPECIAL2,
    JALX,
    MSA,
    SPECIAL3,
    LB,
    LH,
    LWL,
    LW,
    LBU,
    LHU,
    LWR,
    LWU,
    SW = 43,
    LL = 48,
    LD = 55,
    SC,
    SD = 63,
};

enum {
    SLL,
    JR = 8,
    JALR,
    SYSCALL = 12,
    BREAK,
    ADDU = 33,
    SUBU = 35,
    OR = 37,
    DADDU = 45,
    DSUBU = 47
};

static void decode_special(uint32_t word, struct instruction *out)
{
    unsigned function = bits(word, 5, 0), a = register_at(word, 21), b = register_at(word, 16);
    unsigned target = register_at(word, 11);

    if (function == JR || (function == JALR && target == REGISTER_NONE))
        emit_jump_to(out, a == RA ? FLOW_RETURN : a == T9 ? FLOW_TAIL_CALL : FLOW_INDIRECT, a);
    else if (function == JALR)
        out->flow = FLOW_CALL;
    else if (function == SYSCALL)
        out->flow = FLOW_SYSCALL;
    else if (function == BREAK || word == 0x34) /* teq zero, zero */
        out->flow = FLOW_TRAP;
    else if (function == ADDU || function == DADDU || (function == OR && b == REGISTER_NONE))
        emit(out, OPERATION_ADD, target, a, b, 0);
    else if (function == SUBU || function == DSUBU)
        emit(out, OPERATION_SUBTRACT, target, a, b, 0);
    else if (function >> 3 != 6) /* Conditional traps have a code there. */
        emit_clobber(out, target);
}

static void decode_branch(uint64_t address, uint32_t word, struct instruction *out)
{
    unsigned opcode = bits(word, 31, 26), a = bits(word, 25, 21), b = bits(word, 20, 16);
    uint64_t target = address + 4 + 4 * sign_extend(word, 16);
    bool is_likely = opcode == REGIMM || opcode == COP1 ? bit(word, 17) : opcode >= BEQL;

    if (opcode == REGIMM && bit(word, 20)) {
        /* To learn its own address, code calls what comes next, or makes a call that can't be. */
        if (target <= address + 12 && target > address)
            emit_set(out, RA, (int64_t)address + 8);
        else if (a == 0 && !bit(word, 16))
            emit_set(out, RA, (int64_t)address + 8);
        else
            emit_flow(out, FLOW_CALL, target);
    } else if ((opcode == BEQ && a == b) || (opcode == REGIMM && a == 0 && b == 1)) {
        emit_flow(out, FLOW_JUMP, target);
    } else if (is_likely) { /* The delay slot runs only if it is taken. */
        emit_flow(out, FLOW_JUMP, target);
        out->condition = CONDITION_OTHER;
    } else {
        emit_flow(out, FLOW_BRANCH, target);
    }
}

static void decode_word(const struct code *code, uint64_t address, uint32_t word,
                        struct instruction *out)
{
    unsigned opcode = bits(word, 31, 26), a = register_at(word, 21), b = register_at(word, 16);
    uint64_t in_region = ((address + 4) & ~(uint64_t)0xfffffff) | bits(word, 25, 0) << 2;
    int64_t number = sign_extend(word, 16);

    if (opcode == SPECIAL)
        decode_special(word, out);
    else if (opcode == J || opcode == JAL || opcode == JALX)
        emit_flow(out, opcode == J ? FLOW_JUMP : FLOW_CALL, in_region | (opcode == JALX));
    else if ((opcode == REGIMM && bits(word, 19, 18) == 0) || (opcode & ~0x13U) == BEQ ||
             (opcode == COP1 && a == 8))
        decode_branch(address, word, out);
    else if (opcode == ADDI || opcode == ADDIU || opcode == DADDIU)
        emit_add(out, b, a, number);
    else if (opcode == ORI)
        emit_number(out, OPERATION_OR, b, a, bits(word, 15, 0));
    else if (opcode == LUI)
        emit_set(out, b, number * 65536);
    else if (opcode == LD || opcode == SD ||
             (code->word_size == 4 && (opcode == LW || opcode == SW)))
        /* n32 saves 64 bits of a register, of which a pointer is the low half. */
        emit_transfer(out, opcode == LW || opcode == LD, b, a,
                      number +
                          (opcode >= LD && code->word_size == 4 && code->image->big_endian) * 4);
    else if (opcode == SPECIAL2 || (opcode == SPECIAL3 && bits(word, 5, 0) == 32))
        emit_clobber(out, register_at(word, 11));
    else if (opcode >> 3 == 1 || opcode >> 3 == 4 || opcode == SPECIAL3 || opcode == LL ||
             opcode == SC || (opcode == COP1 && bits(word, 25, 21) < 4))
        emit_clobber(out, b);
}

/* MIPS16e can't reach the FPU's registers, so it calls a function that returns a float by way of a
 * MIPS32 stub. That has no frame: it keeps its return address in s2, and ends with a jump there. */
static bool ends_call_stub(const struct code *code, uint64_t address, uint32_t word)
{
    enum { JR_S2 = S2 << 21 | JR, MOVE_S2_RA = RA << 21 | S2 << 11, STUB_SIZE_MAX = 64 };

    for (unsigned back = 4; word == JR_S2 && back < STUB_SIZE_MAX; back += 4) {
        uint32_t earlier;

        if (code_fetch32(code, address - back, &earlier) &&
            (earlier == (MOVE_S2_RA | OR) || earlier == (MOVE_S2_RA | ADDU)))
            return true;
    }
    return false;
}

bool mips_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    uint32_t word;
    uint64_t target;
    enum flow flow;

    if (address & 1)
        return mips_has_mips16(code) && mips16_decode(code, address, out);
    if (address & 3 || !code_fetch32(code, address, &word))
        return false;
    out->size = 4;
    out->is_padding = word == 0;
    decode_word(code, address, word, out);
    flow = ends_call_stub(code, address, word) ? FLOW_RETURN : out->flow;
    target = out->target;
    if (flow == FLOW_NEXT || flow == FLOW_SYSCALL || flow == FLOW_TRAP)
        return true;
    if (!code_fetch32(code, address + 4, &word))
        return false;
    out->size = 8;
    out->flow = FLOW_NEXT;
    decode_word(code, address + 4, word, out);
    if (out->flow != FLOW_NEXT && out->flow != FLOW_TRAP)
        return false;
    emit_flow(out, flow, target);
    return true;
}
