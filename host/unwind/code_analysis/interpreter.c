#include "host/unwind/code_analysis/interpreter.h"

static const struct symbolic_value unknown = {0};

void state_init(struct symbolic_state *state, const struct code *code)
{
    for (unsigned number = 0; number < REGISTERS_TRACKED; number++)
        state->registers[number] = number < REGISTERS ? value_at_start(number, 0) : unknown;
    if (code->cpu->pc_is_operand)
        state->registers[code->cpu->dwarf_pc] = unknown;
    state->slot_count = 0;
}

/* Frame sizes and addresses within a file fit in 32 bits, so larger values become unknown. */
static struct symbolic_value make_value(const struct code *code, unsigned kind, unsigned base,
                                        uint64_t offset)
{
    if (code->word_size == 8 && (int64_t)offset != (int32_t)offset)
        return unknown;
    return (struct symbolic_value){kind, base, (int32_t)offset};
}

static struct symbolic_value add(const struct code *code, struct symbolic_value value,
                                 uint64_t number)
{
    if (number == 0)
        return value;
    if (value.kind != VALUE_NUMBER && value.kind != VALUE_START)
        return unknown;
    return make_value(code, value.kind, value.base, value.offset + number);
}

static struct symbolic_value compute(const struct symbolic_state *state, const struct code *code,
                                     const struct operation *operation)
{
    struct symbolic_value a = operation->a == REGISTER_NONE
                                  ? (struct symbolic_value){.kind = VALUE_NUMBER}
                                  : state->registers[operation->a];
    uint64_t left = (int64_t)a.offset, right = operation->number;

    if (operation->b != REGISTER_NONE) {
        struct symbolic_value b = state->registers[operation->b];

        if (operation->kind == OPERATION_ADD && a.kind == VALUE_NUMBER)
            return add(code, b, left);
        if (b.kind != VALUE_NUMBER)
            return unknown;
        right = (int64_t)b.offset;
    }
    if (operation->kind == OPERATION_ADD || operation->kind == OPERATION_SUBTRACT)
        return add(code, a, operation->kind == OPERATION_ADD ? right : 0 - right);
    if (a.kind != VALUE_NUMBER)
        return unknown;
    if (operation->kind == OPERATION_SHIFT_LEFT)
        return make_value(code, VALUE_NUMBER, 0, left << (right & 63));
    return make_value(code, VALUE_NUMBER, 0,
                      operation->kind == OPERATION_OR ? left | right : left & right);
}

struct symbolic_value state_load(const struct symbolic_state *state, const struct code *code,
                                 struct symbolic_value address)
{
    if (address.kind != VALUE_START)
        return unknown;
    for (unsigned i = 0; i < state->slot_count; i++)
        if (value_equal(state->slots[i].address, address))
            return state->slots[i].value;
    /* Memory below the first stack pointer held nothing of use. */
    if ((address.base == code->cpu->sp && address.offset < 0) || address.base == BASE_REALIGNED)
        return unknown;
    return (struct symbolic_value){VALUE_LOADED, address.base, address.offset};
}

/* Whether a store may keep a value that the caller needs: its return address, its stack pointer or
 * a callee-saved register. */
static bool may_be_register_save(const struct unwind_cpu *cpu, struct symbolic_value address,
                                 unsigned operand, struct symbolic_value value)
{
    if (operand == cpu->link || value.kind == VALUE_LOADED)
        return true;
    /* Where the call pushed the return address, the caller's stack pointer is just above that. */
    if (cpu->link == REGISTER_NONE && value.kind == VALUE_START && value.base == cpu->sp &&
        address.base == BASE_REALIGNED && value.offset > 0)
        return true;
    return value.kind == VALUE_START && value.offset == 0 &&
           (value.base == cpu->link || value.base == cpu->sp ||
            (cpu->preserved | cpu->link_copies) & BIT(value.base));
}

/* Returns whether a slot changed. */
static bool store(struct symbolic_state *state, const struct unwind_cpu *cpu,
                  struct symbolic_value address, unsigned operand)
{
    struct symbolic_value value = operand == REGISTER_NONE ? unknown : state->registers[operand];
    struct symbolic_value sp = state->registers[cpu->sp];

    if (address.kind != VALUE_START)
        return false;
    for (unsigned i = 0; i < state->slot_count; i++) {
        if (value_equal(state->slots[i].address, address)) {
            state->slots[i].value = value;
            return true;
        }
    }
    if ((address.base != cpu->sp && address.base != sp.base) ||
        !may_be_register_save(cpu, address, operand, value))
        return false;
    /* When the slots are full, only the link register may replace the last one. */
    if (state->slot_count < SLOTS_MAX)
        state->slot_count++;
    else if (operand != cpu->link)
        return false;
    state->slots[state->slot_count - 1] = (struct stack_slot){address, value};
    return true;
}

void state_forget(struct symbolic_state *state, uint64_t registers)
{
    for (registers &= BIT(REGISTERS_TRACKED) - 1; registers; registers &= registers - 1)
        state->registers[__builtin_ctzll(registers)] = unknown;
}

void state_call(struct symbolic_state *state, const struct unwind_cpu *cpu)
{
    state_forget(state, ~(cpu->preserved | BIT(cpu->sp)));
}

uint64_t instruction_writes(const struct instruction *instruction)
{
    uint64_t written = 0;

    for (unsigned i = 0; i < instruction->operation_count; i++)
        if (instruction->operations[i].kind != OPERATION_STORE)
            written |= BIT(instruction->operations[i].target);
    return written;
}

uint64_t state_run(struct symbolic_state *state, const struct code *code,
                   const struct instruction *instruction)
{
    uint64_t written = 0;

    state->registers[REGISTER_DESTINATION] = unknown;
    for (unsigned i = 0; i < instruction->operation_count; i++) {
        const struct operation *operation = &instruction->operations[i];
        struct symbolic_value value = unknown;

        if (operation->kind == OPERATION_LOAD || operation->kind == OPERATION_STORE) {
            if (operation->a != REGISTER_NONE)
                value = add(code, state->registers[operation->a], operation->number);
            if (operation->kind == OPERATION_STORE) {
                written |= store(state, code->cpu, value, operation->b) ? WROTE_SLOT : 0;
                continue;
            }
            value = state_load(state, code, value);
        } else if (operation->kind == OPERATION_REALIGN) {
            value = value_at_start(BASE_REALIGNED, 0);
        } else if (operation->kind != OPERATION_CLOBBER) {
            value = compute(state, code, operation);
        }
        state->registers[operation->target] = value;
        written |= BIT(operation->target);
    }
    return written;
}
