/* The DWARF expressions that CFI may hold. */
#include "host/unwind/thread.h"
#include "shared/cursor.h"

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_ROT,
    OP_ABS = 0x19,
    OP_AND,
    OP_DIV,
    OP_MINUS,
    OP_MOD,
    OP_MUL,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_SHRA,
    OP_XOR,
    OP_BRA,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LIT0,
    OP_REG0 = 0x50,
    OP_BREG0 = 0x70,
    OP_REGX = 0x90,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

enum { DEPTH_MAX = 32, STEPS_MAX = 256 };

/* Any failure is recorded in the cursor. */
struct dwarf_evaluation {
    const struct thread_state *thread;
    struct cursor program;
    uint64_t stack[DEPTH_MAX];
    unsigned depth;
};

static uint64_t fail(struct dwarf_evaluation *e)
{
    cursor_fail(&e->program);
    return 0;
}

static void push(struct dwarf_evaluation *e, uint64_t value)
{
    if (e->depth == DEPTH_MAX)
        fail(e);
    else
        e->stack[e->depth++] = value & e->thread->word_mask;
}

static uint64_t pop(struct dwarf_evaluation *e)
{
    return e->depth ? e->stack[--e->depth] : fail(e);
}

static uint64_t peek(struct dwarf_evaluation *e, unsigned below)
{
    return below < e->depth ? e->stack[e->depth - 1 - below] : fail(e);
}

/* Moves the top entry down, under the next `count`. */
static void sink(struct dwarf_evaluation *e, unsigned count)
{
    uint64_t top = peek(e, 0), *slot;

    if (count >= e->depth) {
        fail(e);
        return;
    }
    slot = &e->stack[e->depth - 1 - count];
    memmove(slot + 1, slot, count * sizeof *slot);
    *slot = top;
}

static int64_t as_signed(const struct dwarf_evaluation *e, uint64_t value)
{
    return e->thread->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t read_register(struct dwarf_evaluation *e, uint64_t dwarf)
{
    unsigned number = unwind_cpu_register(e->thread->cpu, dwarf);

    if (dwarf && dwarf == e->thread->cpu->dwarf_pc)
        return e->thread->pc;
    return number == REGISTER_NONE ? fail(e) : e->thread->registers[number];
}

static uint64_t read_memory(struct dwarf_evaluation *e, uint64_t address, unsigned size)
{
    unsigned word_size = e->thread->word_size;
    uint64_t word;

    if (!size || size > word_size || !thread_read(e->thread, address, &word))
        return fail(e);
    return e->thread->big_endian ? word >> 8 * (word_size - size)
                                 : word & (UINT64_MAX >> 8 * (8 - size));
}

/* The opcodes go by size, each unsigned and then signed. */
static uint64_t read_constant(struct dwarf_evaluation *e, unsigned opcode)
{
    bool is_signed = opcode & 1;

    switch ((opcode - OP_CONST1U) / 2) {
    case 0:
        return is_signed ? (uint64_t)(int8_t)cursor_u8(&e->program) : cursor_u8(&e->program);
    case 1:
        return is_signed ? (uint64_t)(int16_t)cursor_u16(&e->program) : cursor_u16(&e->program);
    case 2:
        return is_signed ? (uint64_t)(int32_t)cursor_u32(&e->program) : cursor_u32(&e->program);
    default:
        return cursor_u64(&e->program);
    }
}

static uint64_t binary(struct dwarf_evaluation *e, unsigned opcode)
{
    uint64_t b = pop(e), a = pop(e);
    int64_t left = as_signed(e, a), right = as_signed(e, b);

    switch (opcode) {
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        return right == -1 ? 0 - a : right ? (uint64_t)(left / right) : fail(e);
    case OP_MOD:
        return b ? a % b : fail(e);
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_SHRA:
        return left >> (b < 64 ? b : 63);
    case OP_EQ:
        return left == right;
    case OP_NE:
        return left != right;
    case OP_GE:
        return left >= right;
    case OP_GT:
        return left > right;
    case OP_LE:
        return left <= right;
    case OP_LT:
        return left < right;
    default:
        return fail(e);
    }
}

/* For the operations that end by pushing one value. */
static uint64_t produce(struct dwarf_evaluation *e, unsigned opcode)
{
    uint64_t value;

    if (opcode >= OP_CONST1U && opcode <= OP_CONST8S)
        return read_constant(e, opcode);
    if (opcode >= OP_LIT0 && opcode < OP_REG0)
        return opcode - OP_LIT0;
    if (opcode >= OP_REG0 && opcode < OP_BREG0)
        return read_register(e, opcode - OP_REG0);
    if (opcode >= OP_BREG0 && opcode < OP_REGX)
        return read_register(e, opcode - OP_BREG0) + cursor_sleb(&e->program);
    switch (opcode) {
    case OP_REGX:
    case OP_BREGX:
        value = read_register(e, cursor_uleb(&e->program));
        return value + (opcode == OP_BREGX ? cursor_sleb(&e->program) : 0);
    case OP_CONSTU:
        return cursor_uleb(&e->program);
    case OP_CONSTS:
        return cursor_sleb(&e->program);
    case OP_DEREF:
    case OP_DEREF_SIZE:
        value = pop(e);
        return read_memory(e, value,
                           opcode == OP_DEREF ? e->thread->word_size : cursor_u8(&e->program));
    case OP_DUP:
    case OP_OVER:
        return peek(e, opcode == OP_OVER);
    case OP_PICK:
        return peek(e, cursor_u8(&e->program));
    case OP_ABS:
        value = pop(e);
        return as_signed(e, value) < 0 ? 0 - value : value;
    case OP_NEG:
        return 0 - pop(e);
    case OP_NOT:
        return ~pop(e);
    case OP_PLUS_UCONST:
        value = pop(e);
        return value + cursor_uleb(&e->program);
    default:
        return binary(e, opcode);
    }
}

static void step(struct dwarf_evaluation *e)
{
    unsigned opcode = cursor_u8(&e->program);

    if (opcode == OP_SKIP || opcode == OP_BRA) {
        int16_t distance = (int16_t)cursor_u16(&e->program);

        if (opcode == OP_SKIP || pop(e))
            cursor_seek(&e->program, cursor_offset(&e->program) + distance);
    } else if (opcode == OP_DROP) {
        pop(e);
    } else if (opcode == OP_SWAP || opcode == OP_ROT) {
        sink(e, opcode == OP_SWAP ? 1 : 2);
    } else if (opcode != OP_NOP) {
        push(e, produce(e, opcode));
    }
}

bool expression_evaluate(const struct thread_state *thread,
                         const struct register_location *location, bool is_cfa, uint64_t *result)
{
    struct dwarf_evaluation e = {
        .thread = thread,
        .program =
            cursor_over(location->expression, (uint32_t)location->offset, thread->big_endian)};

    if (!is_cfa)
        push(&e, thread->registers[REGISTER_CFA]);
    for (unsigned steps = 0; cursor_left(&e.program) && !e.program.failed; steps++) {
        if (steps == STEPS_MAX)
            return false;
        step(&e);
    }
    *result = pop(&e);
    return !e.program.failed;
}
