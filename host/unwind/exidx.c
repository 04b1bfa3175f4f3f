#include "host/unwind/exidx.h"

#include <elf.h>

#include "shared/cursor.h"

enum { SP = 13, LR = 14, PC = 15 };
enum { ENTRY_SIZE = 8, CANT_UNWIND = 1, OPCODES_MAX = 3 + 4 * 255, FINISH = 0xb0 };
#define IS_COMPACT 0x80000000U

struct opcodes {
    uint8_t bytes[OPCODES_MAX];
    unsigned count;
};

struct popping {
    struct place top; /* The "virtual stack pointer". */
    struct place registers[16];
};

/* A word that holds a 31-bit distance from itself. */
static uint32_t follow(uint64_t address, uint32_t word)
{
    return (uint32_t)address + (uint32_t)((int32_t)(word << 1) >> 1);
}

/* Returns the address of the entry's second word, or 0. */
static uint64_t find_entry(const struct code *code, uint64_t address, uint32_t *word)
{
    struct image_range index = code_segment(code, PT_ARM_EXIDX);
    bool big_endian = code->image->big_endian;
    size_t low = 0, high = index.size / ENTRY_SIZE;

    while (low < high) {
        size_t middle = low + (high - low) / 2, at = middle * ENTRY_SIZE;

        if (follow(index.address + at, bytes_u32(index.bytes + at, big_endian)) <= (address | 1))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    *word = bytes_u32(index.bytes + low * ENTRY_SIZE - 4, big_endian);
    return index.address + low * ENTRY_SIZE - 4;
}

static void add_bytes(struct opcodes *opcodes, uint32_t word, unsigned count)
{
    while (count--)
        opcodes->bytes[opcodes->count++] = word >> 8 * count;
}

static bool gather(const struct code *code, uint64_t at, uint32_t word, struct opcodes *opcodes)
{
    struct image_range range =
        word & IS_COMPACT ? (struct image_range){0} : code_range_from(code, follow(at, word));
    struct cursor table = cursor_over(range.bytes, range.size, code->image->big_endian);
    unsigned more = 0, personality;

    if (!(word & IS_COMPACT))
        word = cursor_u32(&table);
    personality = word >> 24 & 0x7f;
    opcodes->count = 0;
    if (!(word & IS_COMPACT)) {
        /* A personality routine, whose data both GCC and Clang start with the opcodes. */
        word = cursor_u32(&table);
        more = word >> 24;
        add_bytes(opcodes, word, 3);
    } else if (personality == 0) {
        add_bytes(opcodes, word, 3);
    } else if (personality <= 2) {
        more = word >> 16 & 0xff;
        add_bytes(opcodes, word, 2);
    } else {
        return false;
    }
    while (more--)
        add_bytes(opcodes, cursor_u32(&table), 4);
    return !table.failed;
}

static bool skip(struct popping *popping, uint64_t size)
{
    popping->top.offset = (int32_t)((uint32_t)popping->top.offset + size);
    return popping->top.kind == PLACE_VALUE;
}

static bool pop(struct popping *popping, unsigned mask)
{
    for (unsigned number = 0; number < 16; number++) {
        if (!(mask & BIT(number)))
            continue;
        popping->registers[number] = place_at(popping->top.base, popping->top.offset);
        if (!skip(popping, 4))
            return false;
    }
    if (mask & BIT(SP))
        popping->top = popping->registers[SP];
    return mask != 0;
}

/* The opcodes from 0xb1 up: mostly floating-point and iWMMXt registers, which only take room. */
static bool step_rare(struct popping *popping, unsigned opcode, struct cursor *program)
{
    switch (opcode) {
    case 0xb1:
        opcode = cursor_u8(program);
        return opcode < 16 && pop(popping, opcode);
    case 0xb2:
        return skip(popping, 0x204 + (cursor_uleb(program) << 2));
    case 0xb3:
        return skip(popping, 8 * (cursor_u8(program) & 15) + 12);
    case 0xc6:
    case 0xc8:
    case 0xc9:
        return skip(popping, 8 * (cursor_u8(program) & 15) + 8);
    case 0xc7:
        return skip(popping, 4 * (uint64_t)__builtin_popcount(cursor_u8(program) & 15));
    default:
        if ((opcode & 0xf8) == 0xb8)
            return skip(popping, 8 * (opcode & 7) + 12);
        return (opcode & 0xe8) == 0xc0 && skip(popping, 8 * (opcode & 7) + 8);
    }
}

static bool step(struct popping *popping, unsigned opcode, struct cursor *program)
{
    uint64_t size = 4 * (opcode & 0x3f) + 4;

    if (opcode < 0x80)
        return skip(popping, opcode < 0x40 ? size : 0 - size);
    if (opcode < 0x90)
        return pop(popping, (opcode & 15) << 12 | cursor_u8(program) << 4);
    if (opcode < 0xa0) {
        popping->top = popping->registers[opcode & 15];
        return (opcode & 15) != SP && (opcode & 15) != PC;
    }
    if (opcode < FINISH)
        return pop(popping, BIT_RANGE(4, 4 + (opcode & 7)) | (opcode & 8 ? BIT(LR) : 0));
    return step_rare(popping, opcode, program);
}

bool exidx_rule(const struct code *code, uint64_t address, struct rule *rule)
{
    struct popping popping = {.top = PLACE_IS(SP, 0)};
    struct opcodes opcodes;
    struct cursor program;
    uint32_t word = 0;
    uint64_t at = code->image->cpu == CPU_ARM ? find_entry(code, address, &word) : 0;

    if (!at || word == CANT_UNWIND || !gather(code, at, word, &opcodes))
        return false;
    for (unsigned number = 0; number < 16; number++)
        popping.registers[number] = place_is(number, 0);
    program = cursor_over(opcodes.bytes, opcodes.count, false);
    while (cursor_left(&program) && *program.at != FINISH)
        if (!step(&popping, cursor_u8(&program), &program))
            return false;
    rule_start(rule, METHOD_EXIDX);
    rule->cfa = popping.top;
    rule->return_address = popping.registers[popping.registers[PC].kind == PLACE_MEMORY ? PC : LR];
    for (unsigned number = 0; number < SP; number++)
        if (popping.registers[number].kind == PLACE_MEMORY)
            rule_save(rule, number, popping.registers[number]);
    return !program.failed;
}
