/* PowerPC. */
#include "host/cpu/powerpc/powerpc.h"
#include "host/unwind/code_analysis/decoder.h"

enum { LR = REGISTER_SPECIAL, NOP = 0x60000000 };

enum {
    MULLI = 7,
    SUBFIC,
    ADDIC = 12,
    ADDIC_RECORD,
    ADDI,
    ADDIS,
    BC,
    SC,
    B,
    XL_FORM,
    RLWIMI,
    ORI = 24,
    RLD = 30,
    X_FORM,
    LWZ,
    LWZU,
    STW = 36,
    STWU,
    LHZ = 40,
    LMW = 46,
    STMW,
    LD = 58,
    STD = 62,
};

static void decode_conditional(uint64_t address, uint32_t word, struct instruction *out)
{
    enum { BCLR = 16, BCCTR = 528 };
    unsigned function = bits(word, 10, 1);
    uint64_t target = address + sign_extend(word & ~3U, 16);
    bool links = bit(word, 0);

    /* Code that wants its own address. With -fpic, it may skip a word that leads to the GOT. */
    if (bits(word, 31, 26) == BC && links && target - address <= 8) {
        emit_set(out, LR, (int64_t)address + 4);
        out->size = target - address == 8 ? 8 : 4;
        return;
    }
    if (bits(word, 31, 26) == BC)
        emit_flow(out, links ? FLOW_CALL : FLOW_JUMP, target);
    else if (function != BCLR && function != BCCTR)
        return;
    else if (links)
        out->flow = FLOW_CALL;
    else if (function == BCLR)
        emit_jump_to(out, FLOW_RETURN, LR);
    else
        out->flow = FLOW_INDIRECT;
    if (!bit(word, 25) || !bit(word, 23))
        out->condition = CONDITION_OTHER;
}

/* Makes a large frame, or grows one, and stores the back chain. */
static void emit_store_and_update(unsigned operand, unsigned a, unsigned b, struct instruction *out)
{
    emit(out, OPERATION_ADD, REGISTER_SCRATCH, a, b, 0);
    emit_transfer(out, false, operand, REGISTER_SCRATCH, 0);
    emit_add(out, a, REGISTER_SCRATCH, 0);
}

static void decode_x_form(uint32_t word, struct instruction *out)
{
    enum { SUBF = 40, STDUX = 181, STWUX = 183, ADD = 266, MFSPR = 339, OR = 444, MTSPR = 467 };
    unsigned function = bits(word, 10, 1), d = bits(word, 25, 21), a = bits(word, 20, 16);
    unsigned b = bits(word, 15, 11);
    bool names_lr = a == 8 && b == 0;

    if (function == OR && d == b)
        emit_add(out, a, d, 0);
    else if (function == ADD)
        emit(out, OPERATION_ADD, d, a, b, 0);
    else if (function == SUBF)
        emit(out, OPERATION_SUBTRACT, d, b, a, 0);
    else if (function == STWUX || function == STDUX)
        emit_store_and_update(d, a, b, out);
    else if (function == MFSPR && names_lr)
        emit_add(out, d, LR, 0);
    else if (function == MTSPR && names_lr)
        emit_add(out, LR, d, 0);
    else if (word == 0x7fe00008)
        out->flow = FLOW_TRAP;
    else if ((function & 0x19) == 0x18) /* Logic and shifts write their second field. */
        emit_clobber(out, a);
    else if ((function & 0x1c) == 8 || (function & 0x29f) == 0x17 || (function & 0x9f) == 0x13)
        emit_clobber(out, d);
}

static void decode_access(const struct code *code, uint32_t word, struct instruction *out)
{
    unsigned opcode = bits(word, 31, 26), d = bits(word, 25, 21), a = register_at(word, 16);
    bool is_double = opcode >= LD, is_load = !bit(opcode, 2);
    int64_t offset = sign_extend(is_double ? word & ~3U : word, 16);

    if (opcode == LMW || opcode == STMW) {
        for (unsigned number = d; number < 32; number++)
            emit_transfer(out, opcode == LMW, number, a, offset + 4 * (number - d));
        return;
    }
    if (code->word_size == 8 ? is_double : opcode < LHZ && !bit(opcode, 1))
        emit_transfer(out, is_load, d, a, offset);
    else if (is_load)
        emit_clobber(out, d);
    if (bit(is_double ? word : opcode, 0))
        emit_add(out, a, a, offset);
}

bool powerpc_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    uint32_t word;
    unsigned opcode;

    if (address & 3 || !code_fetch32(code, address, &word))
        return false;
    opcode = bits(word, 31, 26);
    out->size = 4;
    out->is_padding = word == NOP;
    if (opcode == ADDI || opcode == ADDIS)
        emit_add(out, bits(word, 25, 21), register_at(word, 16),
                 sign_extend(word, 16) * (opcode == ADDIS ? 65536 : 1));
    else if (opcode == ORI && word != NOP)
        emit_number(out, OPERATION_OR, bits(word, 20, 16), bits(word, 25, 21), bits(word, 15, 0));
    else if (opcode == B)
        emit_flow(out, bit(word, 0) ? FLOW_CALL : FLOW_JUMP, address + sign_extend(word & ~3U, 26));
    else if (opcode == BC || opcode == XL_FORM)
        decode_conditional(address, word, out);
    else if (opcode == SC)
        out->flow = FLOW_SYSCALL;
    else if (opcode == X_FORM)
        decode_x_form(word, out);
    else if ((opcode >= LWZ && opcode <= STMW) || opcode == LD || opcode == STD)
        decode_access(code, word, out);
    else if (opcode >= RLWIMI && opcode <= RLD && word != NOP)
        emit_clobber(out, bits(word, 20, 16));
    else if (opcode == MULLI || opcode == SUBFIC || opcode == ADDIC || opcode == ADDIC_RECORD)
        emit_clobber(out, bits(word, 25, 21));
    return opcode > 1;
}
