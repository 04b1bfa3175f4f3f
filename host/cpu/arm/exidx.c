/* ARM's exception tables, .ARM.exidx and .ARM.extab, as the EHABI defines them. An entry is a small
 * program that pops a function's frame. It describes the body of the function, and is wrong in its
 * prologue and epilogues. "Can't unwind" means only that the function has no table. */
#include <elf.h>

#include "host/cpu/arm/arm.h"
#include "shared/cursor.h"

enum { ENTRY_SIZE = 8, CANT_UNWIND = 1, OPCODES_MAX = 3 + 4 * 255, FINISH = 0xb0 };
#define IS_COMPACT 0x80000000U

struct exidx_opcodes {
    uint8_t bytes[OPCODES_MAX];
    unsigned count;
};

struct exidx_state {
    struct register_location vsp; /* The EHABI's "virtual stack pointer". */
    struct register_location registers[16];
};

/* Resolves a word that holds a signed 31-bit offset from its own address. */
static uint32_t prel31(uint64_t address, uint32_t word)
{
    return (uint32_t)address + (uint32_t)((int32_t)(word << 1) >> 1);
}

/* Finds the last entry that starts at or below the address; a start may have its Thumb bit. Returns
 * the address of the entry's second word, or 0. */
static uint64_t find_entry(const struct code *code, uint64_t address, uint32_t *word)
{
    struct image_range index = code_find_segment(code, PT_ARM_EXIDX);
    bool big_endian = code->image->big_endian;
    size_t low = 0, high = index.size / ENTRY_SIZE;

    while (low < high) {
        size_t middle = low + (high - low) / 2, at = middle * ENTRY_SIZE;

        if (prel31(index.address + at, bytes_u32(index.bytes + at, big_endian)) <= (address | 1))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    *word = bytes_u32(index.bytes + low * ENTRY_SIZE - 4, big_endian);
    return index.address + low * ENTRY_SIZE - 4;
}

static void add_bytes(struct exidx_opcodes *opcodes, uint32_t word, unsigned count)
{
    while (count--)
        opcodes->bytes[opcodes->count++] = word >> 8 * count;
}

/* `word` is the index entry's second word, at `at`. It holds the opcodes itself, or points to them
 * in .ARM.extab. */
static bool read_opcodes(const struct code *code, uint64_t at, uint32_t word,
                         struct exidx_opcodes *opcodes)
{
    struct image_range range =
        word & IS_COMPACT ? (struct image_range){0} : code_range_from(code, prel31(at, word));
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

/* False if vsp was itself popped, since a rule can't add to a value in memory. */
static bool advance_vsp(struct exidx_state *state, uint64_t size)
{
    state->vsp.offset = (int32_t)((uint32_t)state->vsp.offset + size);
    return state->vsp.kind == LOCATION_VALUE;
}

/* An empty mask is the EHABI's "refuse to unwind". */
static bool pop(struct exidx_state *state, unsigned mask)
{
    for (unsigned number = 0; number < 16; number++) {
        if (!(mask & BIT(number)))
            continue;
        state->registers[number] = location_memory(state->vsp.base, state->vsp.offset);
        if (!advance_vsp(state, 4))
            return false;
    }
    if (mask & BIT(ARM_SP))
        state->vsp = state->registers[ARM_SP];
    return mask != 0;
}

/* The opcodes from 0xb1 up: mostly floating-point and iWMMXt registers, which only take room. */
static bool run_rare_opcode(struct exidx_state *state, unsigned opcode, struct cursor *program)
{
    switch (opcode) {
    case 0xb1: /* Pop any of r0 to r3. */
        opcode = cursor_u8(program);
        return opcode < 16 && pop(state, opcode);
    case 0xb2: /* Add a large number to vsp. */
        return advance_vsp(state, 0x204 + (cursor_uleb(program) << 2));
    case 0xb3: /* Pop VFP registers that FSTMFDX saved, with its extra word. */
        return advance_vsp(state, 8 * (cursor_u8(program) & 15) + 12);
    case 0xc6:
    case 0xc8:
    case 0xc9: /* Pop iWMMXt data registers, or VFP registers that VPUSH saved. */
        return advance_vsp(state, 8 * (cursor_u8(program) & 15) + 8);
    case 0xc7: /* Pop iWMMXt control registers. */
        return advance_vsp(state, 4 * (uint64_t)__builtin_popcount(cursor_u8(program) & 15));
    default: /* The short forms of 0xb3 (0xb8 on), of 0xc6 (0xc0 on) and of 0xc9 (0xd0 on). */
        if ((opcode & 0xf8) == 0xb8)
            return advance_vsp(state, 8 * (opcode & 7) + 12);
        return (opcode & 0xe8) == 0xc0 && advance_vsp(state, 8 * (opcode & 7) + 8);
    }
}

static bool run_opcode(struct exidx_state *state, unsigned opcode, struct cursor *program)
{
    uint64_t size = 4 * (opcode & 0x3f) + 4;

    if (opcode < 0x80) /* Add to vsp, or subtract. */
        return advance_vsp(state, opcode < 0x40 ? size : 0 - size);
    if (opcode < 0x90) /* Pop any of r4 to r15. */
        return pop(state, (opcode & 15) << 12 | cursor_u8(program) << 4);
    if (opcode < 0xa0) { /* Set vsp from a register. */
        state->vsp = state->registers[opcode & 15];
        return (opcode & 15) != ARM_SP && (opcode & 15) != ARM_PC;
    }
    if (opcode < FINISH) /* Pop r4 and up, and perhaps the link register. */
        return pop(state, BIT_RANGE(4, 4 + (opcode & 7)) | (opcode & 8 ? BIT(ARM_LR) : 0));
    return run_rare_opcode(state, opcode, program);
}

bool arm_exidx_rule(const struct code *code, uint64_t address, struct unwind_rule *rule)
{
    struct exidx_state state = {.vsp = LOCATION_VALUE_OF(ARM_SP, 0)};
    struct exidx_opcodes opcodes;
    struct cursor program;
    uint32_t word = 0;
    uint64_t at = find_entry(code, address, &word);

    if (!at || word == CANT_UNWIND || !read_opcodes(code, at, word, &opcodes))
        return false;
    for (unsigned number = 0; number < 16; number++)
        state.registers[number] = location_value(number, 0);
    program = cursor_over(opcodes.bytes, opcodes.count, false);
    while (cursor_left(&program) && *program.at != FINISH)
        if (!run_opcode(&state, cursor_u8(&program), &program))
            return false;
    rule_init(rule, METHOD_CPU_TABLE);
    rule->cfa = state.vsp;
    rule->return_address =
        state.registers[state.registers[ARM_PC].kind == LOCATION_MEMORY ? ARM_PC : ARM_LR];
    for (unsigned number = 0; number < ARM_SP; number++)
        if (state.registers[number].kind == LOCATION_MEMORY)
            rule_save(rule, number, state.registers[number]);
    return !program.failed;
}
