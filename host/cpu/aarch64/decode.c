/* AArch64. Signing a pointer changes nothing here: signatures are cleared when it is used. */
#include "host/cpu/aarch64/aarch64.h"
#include "host/unwind/code_analysis/decoder.h"

enum { IP0 = 16, IP1, LR = 30, SP = 31 };
#define NOP 0xd503201fU

/* For the fields in which 31 is the zero register. */
static unsigned or_zero(unsigned number)
{
    return number == SP ? REGISTER_NONE : number;
}

static void decode_with_number(uint32_t word, struct instruction *out)
{
    enum { ADD = 2, LOGICAL = 4, MOVE };
    enum { MOVN, MOVZ = 2, MOVK };
    unsigned group = bits(word, 25, 23), opcode = bits(word, 30, 29), target = bits(word, 4, 0);
    unsigned shift = 16 * bits(word, 22, 21);
    uint64_t half = bits(word, 20, 5);
    int64_t number = bits(word, 21, 10) << (bit(word, 22) ? 12 : 0);

    if (group == ADD && bit(word, 31))
        emit_add(out, bit(word, 29) ? or_zero(target) : target, bits(word, 9, 5),
                 bit(word, 30) ? -number : number);
    else if (group == MOVE && opcode == MOVK)
        emit_insert(out, or_zero(target), half, shift);
    else if (group == MOVE && (opcode == MOVZ || bit(word, 31)))
        emit_set(out, or_zero(target),
                 (int64_t)(opcode == MOVN ? ~(half << shift) : half << shift));
    else
        emit_clobber(out, group == LOGICAL && opcode != 3 ? target : or_zero(target));
}

static void decode_with_registers(uint32_t word, struct instruction *out)
{
    unsigned target = bits(word, 4, 0), a = bits(word, 9, 5), b = or_zero(bits(word, 20, 16));
    enum operation_kind kind = bit(word, 30) ? OPERATION_SUBTRACT : OPERATION_ADD;

    if ((word & 0xffe0ffe0) == 0xaa0003e0) /* MOV */
        emit_add(out, or_zero(target), b, 0);
    else if ((word & 0xbfe0fc00) == 0x8b206000) /* The form that can name the stack pointer. */
        emit(out, kind, target, a, b, 0);
    else if ((word & 0xbfe00000) == 0x8b200000)
        emit_clobber(out, target);
    else if ((word & 0xbf20fc00) == 0x8b000000)
        emit(out, kind, or_zero(target), or_zero(a), b, 0);
    else if (bits(word, 28, 21) != 0xd2 && bits(word, 31, 16) != 0xdac1) /* CCMP, signatures */
        emit_clobber(out, or_zero(target));
}

static void decode_pair(uint32_t word, struct instruction *out)
{
    unsigned opcode = bits(word, 31, 30), base = bits(word, 9, 5), indexing = bits(word, 24, 23);
    unsigned first = or_zero(bits(word, 4, 0)), second = or_zero(bits(word, 14, 10));
    bool is_vector = bit(word, 26), is_load = bit(word, 22);
    int64_t offset = sign_extend(bits(word, 21, 15), 7) * (4 << (is_vector ? opcode : opcode >> 1));

    if (!is_vector && opcode == 2) {
        emit_add(out, REGISTER_SCRATCH, base, indexing == 1 ? 0 : offset);
        emit_transfer(out, is_load, first, REGISTER_SCRATCH, 0);
        emit_transfer(out, is_load, second, REGISTER_SCRATCH, 8);
    } else if (!is_vector && is_load) {
        emit_clobber(out, first);
        emit_clobber(out, second);
    }
    if (indexing & 1)
        emit_add(out, base, base, offset);
}

static void decode_single(uint32_t word, struct instruction *out)
{
    unsigned opcode = bits(word, 23, 22), base = bits(word, 9, 5),
             first = or_zero(bits(word, 4, 0));
    bool is_scaled = bit(word, 24), has_number = is_scaled || !bit(word, 21);
    bool is_vector = bit(word, 26), is_word = bits(word, 31, 30) == 3;
    unsigned indexing = is_scaled || !has_number ? 0 : bits(word, 11, 10);
    int64_t offset = is_scaled ? 8 * bits(word, 21, 10) : sign_extend(bits(word, 20, 12), 9);

    if (!is_vector && is_word && opcode < 2 && has_number)
        emit_transfer(out, opcode, first, base, indexing == 1 ? 0 : offset);
    else if (!is_vector && opcode && !(is_word && opcode == 2))
        emit_clobber(out, first);
    if (indexing & 1)
        emit_add(out, base, base, offset);
}

static void decode_access(uint64_t address, uint32_t word, struct instruction *out)
{
    unsigned group = bits(word, 29, 28);

    if (group == 2) {
        decode_pair(word, out);
    } else if (group == 3) {
        decode_single(word, out);
    } else if (group == 1 && !bit(word, 24)) {
        out->literal = address + 4 * sign_extend(bits(word, 23, 5), 19);
        out->literal_size = bits(word, 31, 30) == 1 ? 8 : 4;
        emit_clobber(out, bit(word, 26) ? REGISTER_NONE : or_zero(bits(word, 4, 0)));
    } else if (!bit(word, 26) && bit(word, 22)) {
        emit_clobber(out, or_zero(bits(word, 4, 0)));
    }
}

static void decode_register_branch(uint32_t word, struct instruction *out)
{
    enum { BR, BLR, RET };
    unsigned opcode = bits(word, 22, 21), number = bits(word, 9, 5);

    if (opcode == BLR)
        out->flow = FLOW_CALL;
    else if (opcode == RET)
        emit_jump_to(out, FLOW_RETURN, bit(word, 11) ? LR : number);
    else
        emit_jump_to(out, number == IP0 || number == IP1 ? FLOW_TAIL_CALL : FLOW_INDIRECT, number);
}

static void decode_control(uint64_t address, uint32_t word, struct instruction *out)
{
    if (bits(word, 30, 26) == 5)
        emit_flow(out, bit(word, 31) ? FLOW_CALL : FLOW_JUMP, address + 4 * sign_extend(word, 26));
    else if (bits(word, 30, 25) == 0x1a || bits(word, 31, 24) == 0x54)
        emit_flow(out, FLOW_BRANCH, address + 4 * sign_extend(bits(word, 23, 5), 19));
    else if (bits(word, 30, 25) == 0x1b)
        emit_flow(out, FLOW_BRANCH, address + 4 * sign_extend(bits(word, 18, 5), 14));
    else if (bits(word, 31, 25) == 0x6b)
        decode_register_branch(word, out);
    else if (bits(word, 31, 24) == 0xd4)
        out->flow = bits(word, 23, 21) == 0 ? FLOW_SYSCALL : FLOW_TRAP;
    else if (bits(word, 31, 21) == 0x6a9) /* MRS */
        emit_clobber(out, or_zero(bits(word, 4, 0)));
}

bool aarch64_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    uint32_t word;

    if (address & 3 || !code_fetch32(code, address, &word))
        return false;
    out->size = 4;
    out->is_padding = word == NOP;
    if (bits(word, 28, 26) == 4)
        decode_with_number(word, out);
    else if (bits(word, 28, 26) == 5)
        decode_control(address, word, out);
    else if (bit(word, 27) && !bit(word, 25))
        decode_access(address, word, out);
    else if (bits(word, 27, 25) == 5)
        decode_with_registers(word, out);
    else if ((word & 0xffa0f800) == 0x04205000) /* ADDVL and ADDPL: the size isn't known here. */
        emit_clobber(out, bits(word, 4, 0));
    return bits(word, 28, 25) != 0 || bit(word, 31);
}
