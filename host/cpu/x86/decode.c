/* i386 and x86-64: the length of any instruction, and the meaning of the few that make frames.
 * Nearly all x86 code has CFI. This is for the rest, such as musl. */
#include "host/cpu/x86/x86.h"
#include "host/unwind/code_analysis/decoder.h"
#include "shared/cursor.h"

enum { LENGTH_MAX = 15, ESCAPE = 0x100, OTHER_MAP = 0x200 };
enum { AX, SP = 4, BP };

/* What follows each opcode. m: ModRM. b: a byte. w: two. z: two or four. v: up to eight.
 * B, Z: ModRM and then b or z. a: an address. e: three bytes. p: it is a prefix. !: it's invalid.
 */
static const char operands[] = "mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbzp.mmmmbzp.mmmmbzp.mmmmbzp."
                               "..................................mmppppzZbB....bbbbbbbbbbbbbbbb"
                               "BZBBmmmmmmmmmmmm..........!.....aaaa....bz......bbbbbbbbvvvvvvvv"
                               "BBw.mmBZe.w..b..mmmmbb!.mmmmmmmmbbbbbbbbzz!b....p.pp..mm......mm"
                               /* After 0x0f */
                               "mmmm!.....!.!m.Bmmmmmmmmmmmmmmmmmmmm!!!!mmmmmmmm......!.m!B!!!!!"
                               "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
                               "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm...mBm!!...mBmmmmmmmmmmmmmBmmmmm"
                               "mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
_Static_assert(sizeof operands == 2 * 256 + 1, "one letter for each opcode");

/* Registers have their numbers in the encoding, not DWARF's. */
struct parts {
    unsigned word_size, opcode, rex;
    bool is_short, is_vector;
    char form;
    bool in_memory, is_indexed;
    unsigned reg, base; /* The base is REGISTER_NONE for a fixed address. */
    int64_t displacement, number;
};

static int64_t read_signed(struct cursor *cursor, unsigned size)
{
    if (size <= 2)
        return size == 1 ? (int8_t)cursor_u8(cursor) : (int16_t)cursor_u16(cursor);
    return size == 4 ? (int32_t)cursor_u32(cursor) : (int64_t)cursor_u64(cursor);
}

/* VEX and EVEX. In 32-bit code their first bytes are old instructions unless two bits are set. */
static bool read_vector_opcode(struct cursor *cursor, unsigned first, struct parts *parts)
{
    unsigned map, opcode;

    if ((first != 0xc4 && first != 0xc5 && first != 0x62) || !cursor_left(cursor) ||
        (parts->word_size == 4 && *cursor->at < 0xc0))
        return false;
    map = first == 0xc5 ? 1 : *cursor->at & 7;
    cursor_take(cursor, first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3);
    opcode = cursor_u8(cursor);
    parts->opcode = OTHER_MAP;
    if (map == 1 && opcode == 0x77)
        parts->form = '.';
    else
        parts->form = map == 3 || (map == 1 && operands[ESCAPE | opcode] == 'B') ? 'B' : 'm';
    return true;
}

static void read_opcode(struct cursor *cursor, struct parts *parts)
{
    unsigned byte = cursor_u8(cursor);

    for (; operands[byte] == 'p'; byte = cursor_u8(cursor))
        parts->is_short |= byte == 0x66;
    if (parts->word_size == 8 && byte >> 4 == 4) {
        parts->rex = byte;
        byte = cursor_u8(cursor);
    }
    if (read_vector_opcode(cursor, byte, parts))
        return;
    parts->opcode = byte == 0x0f ? ESCAPE | cursor_u8(cursor) : byte;
    parts->form = operands[parts->opcode];
    if (parts->opcode == (ESCAPE | 0x38) || parts->opcode == (ESCAPE | 0x3a))
        cursor_u8(cursor);
}

static void read_modrm(struct cursor *cursor, struct parts *parts)
{
    unsigned byte = cursor_u8(cursor), mode = byte >> 6, base = byte & 7;

    parts->reg = bits(byte, 5, 3) | bit(parts->rex, 2) << 3;
    parts->in_memory = mode != 3;
    if (parts->in_memory && base == SP) {
        byte = cursor_u8(cursor);
        base = byte & 7;
        parts->is_indexed = bits(byte, 5, 3) != SP || bit(parts->rex, 1);
    }
    parts->base = mode == 0 && base == BP ? REGISTER_NONE : base | bit(parts->rex, 0) << 3;
    if (mode == 1 || mode == 2 || parts->base == REGISTER_NONE)
        parts->displacement = read_signed(cursor, mode == 1 ? 1 : 4);
}

static void read_operands(struct cursor *cursor, struct parts *parts)
{
    unsigned full = parts->is_short && !bit(parts->rex, 3) ? 2 : 4;
    char form = parts->form;

    if (form == 'm' || form == 'B' || form == 'Z')
        read_modrm(cursor, parts);
    if ((parts->opcode | 1) == 0xf7 && (parts->reg & 7) < 2) /* TEST */
        form = parts->opcode == 0xf7 ? 'z' : 'b';
    if (form == 'b' || form == 'B')
        parts->number = read_signed(cursor, 1);
    else if (form == 'z' || form == 'Z' || form == 'v')
        parts->number = read_signed(cursor, form == 'v' && bit(parts->rex, 3) ? 8 : full);
    else if (form == 'w')
        parts->number = cursor_u16(cursor);
    else if (form == 'e' || form == 'a')
        cursor_take(cursor, form == 'e' ? 3 : parts->word_size);
}

static unsigned dwarf(const struct parts *parts, unsigned number)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};

    return parts->word_size == 8 && number < 8 ? numbers[number] : number;
}

/* A push or a pop. */
static void emit_stack(const struct parts *parts, bool is_pop, unsigned number,
                       struct instruction *out)
{
    unsigned sp = dwarf(parts, SP);
    int size = (int)parts->word_size;

    emit_transfer(out, is_pop, number, sp, is_pop ? 0 : -size);
    emit_add(out, sp, sp, is_pop ? size : -size);
}

static bool decode_flow(const struct parts *parts, uint64_t after, struct instruction *out)
{
    unsigned opcode = parts->opcode, extension = parts->reg & 7;
    uint64_t target = after + parts->number;

    if (opcode >> 4 == 7 || opcode >> 4 == 0x18 || opcode >> 2 == 0x38) {
        emit_flow(out, FLOW_BRANCH, target);
    } else if (opcode == 0xe9 || opcode == 0xeb || (opcode == 0xe8 && target != after)) {
        emit_flow(out, opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP, target);
    } else if (opcode == 0xc2 || opcode == 0xc3) {
        emit_stack(parts, true, REGISTER_DESTINATION, out);
        out->flow = FLOW_RETURN;
        out->popped = parts->number;
    } else if (opcode == 0xff && extension == 2) {
        out->flow = FLOW_CALL;
    } else if (opcode == 0xff && extension == 4) {
        out->flow = parts->in_memory && !parts->is_indexed ? FLOW_TAIL_CALL : FLOW_INDIRECT;
    } else if (opcode == 0xcd || opcode == (ESCAPE | 0x05)) {
        out->flow = FLOW_SYSCALL;
    } else if (opcode == 0xcc || opcode == 0xf4 || opcode == (ESCAPE | 0x0b)) {
        out->flow = FLOW_TRAP;
    }
    return out->flow != FLOW_NEXT;
}

/* The instructions with a ModRM byte. */
static void decode_pair(const struct parts *parts, struct instruction *out)
{
    enum { ADD, AND = 4, SUB, XOR, CMP };
    unsigned opcode = parts->opcode, reg = dwarf(parts, parts->reg),
             base = dwarf(parts, parts->base);
    bool is_whole = !parts->is_short && (parts->word_size == 4 || bit(parts->rex, 3));
    bool is_known = is_whole && !parts->is_indexed && parts->base != REGISTER_NONE;
    bool has_number = opcode == 0x81 || opcode == 0x83;
    unsigned operation = has_number ? parts->reg & 7 : opcode >> 3;
    bool to_reg = !has_number && (bit(opcode, 1) || opcode == 0x8d);
    unsigned target = to_reg ? reg : parts->in_memory ? REGISTER_NONE : base;
    unsigned operand = has_number ? REGISTER_NONE : to_reg ? base : reg;

    if ((opcode == 0x89 || opcode == 0x8b) && is_known && parts->in_memory)
        emit_transfer(out, to_reg, reg, base, parts->displacement);
    else if ((opcode == 0x89 || opcode == 0x8b || opcode == 0x8d) && is_known)
        emit_add(out, target, operand, parts->displacement);
    else if ((operation == ADD || operation == SUB) && is_known && !parts->in_memory)
        emit(out, operation == ADD ? OPERATION_ADD : OPERATION_SUBTRACT, target, target, operand,
             parts->number);
    else if (operation == AND && has_number && is_known && target == dwarf(parts, SP))
        emit_number(out, OPERATION_REALIGN, target, target, parts->number);
    else if (operation == XOR && !parts->in_memory && operand == target)
        emit_set(out, target, 0);
    else if (operation != CMP)
        emit_clobber(out, target);
}

static void decode_effect(const struct parts *parts, struct instruction *out)
{
    unsigned opcode = parts->opcode, named = dwarf(parts, (opcode & 7) | bit(parts->rex, 0) << 3);

    if (opcode >> 4 == 5) {
        emit_stack(parts, bit(opcode, 3), named, out);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c || opcode == 0xe8 ||
               (opcode == 0xff && (parts->reg & 7) == 6)) {
        emit_stack(parts, false, REGISTER_NONE, out);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        emit_stack(parts, true, REGISTER_NONE, out);
    } else if (opcode == 0xc9) { /* LEAVE */
        emit_add(out, dwarf(parts, SP), dwarf(parts, BP), 0);
        emit_stack(parts, true, dwarf(parts, BP), out);
    } else if (opcode >> 3 == 0x17 || opcode == 0xb0) {
        emit_set(out, named, parts->number);
    } else if (opcode >> 4 == 4) { /* INC and DEC */
        emit_add(out, named, named, bit(opcode, 3) ? -1 : 1);
    } else if ((opcode < 0x40 && (opcode & 5) == 1) ||
               (opcode >> 4 == 8 && opcode & 1 && opcode != 0x85 && opcode != 0x87)) {
        decode_pair(parts, out);
    }
}

/* Position-independent i386 code learns its address by calling "mov (%esp), REGISTER; ret", often
 * before it makes its frame. */
static void decode_thunk_call(const struct code *code, struct instruction *out)
{
    uint32_t thunk;

    if (code_fetch32(code, (uint32_t)out->target, &thunk) && (thunk & ~0x3800U) == 0xc324048b) {
        out->is_thunk_call = true;
        emit_clobber(out, bits(thunk, 13, 11));
    }
}

bool x86_decode(const struct code *code, uint64_t address, struct instruction *out)
{
    const uint8_t *bytes = code_bytes(code, address, LENGTH_MAX);
    struct image_range range =
        bytes ? (struct image_range){bytes, address, LENGTH_MAX} : code_range_from(code, address);
    struct cursor cursor = cursor_over(range.bytes, range.size, false);
    struct parts parts = {.word_size = code->word_size};

    read_opcode(&cursor, &parts);
    read_operands(&cursor, &parts);
    if (cursor.failed || parts.form == '!' || parts.form == 'p')
        return false;
    out->size = cursor_offset(&cursor);
    out->is_padding = parts.opcode == 0x90 || parts.opcode == 0xcc ||
                      parts.opcode == (ESCAPE | 0x1f) ||
                      (parts.opcode == 0x8d && parts.reg == parts.base && !parts.displacement &&
                       !parts.is_indexed);
    if (!decode_flow(&parts, address + out->size, out))
        decode_effect(&parts, out);
    else if (parts.opcode == 0xe8 && parts.word_size == 4)
        decode_thunk_call(code, out);
    return true;
}
