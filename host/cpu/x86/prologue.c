/* Tells the start of an i386 function from code that pushes the arguments of a call. Both may push
 * callee-saved registers, but only a prologue goes on to make room below them, to set the frame
 * pointer, or to load an argument into one of them. */
#include "host/cpu/x86/x86.h"
#include "host/unwind/code_analysis/interpreter.h"

enum { SP = 4, BP };

/* Whether all that was pushed so far are callee-saved registers. */
static bool has_only_saved(const struct symbolic_state *state)
{
    struct symbolic_value last = value_at_start(SP, -4 * (int32_t)state->slot_count);

    return state->slot_count && value_equal(state->slots[state->slot_count - 1].address, last);
}

static bool loads_argument(const struct symbolic_state *state, unsigned number)
{
    struct symbolic_value value = state->registers[number];

    if (value.kind != VALUE_LOADED || value.base != SP || value.offset <= 0)
        return false;
    for (unsigned i = 0; i < state->slot_count; i++)
        if (value_equal(state->slots[i].value, value_at_start(number, 0)))
            return true;
    return false;
}

bool i386_ends_prologue(const struct symbolic_state *state, const struct instruction *instruction)
{
    const struct operation *only = instruction->operations;

    if (instruction->operation_count != 1 || only->kind == OPERATION_STORE)
        return false;
    if (only->kind == OPERATION_REALIGN)
        return !state->slot_count;
    if (!has_only_saved(state))
        return false;
    if (only->kind == OPERATION_LOAD)
        return state->slot_count > 1 && loads_argument(state, only->target);
    if (only->kind == OPERATION_ADD)
        return only->target == BP && only->a == SP && !only->number;
    return instruction->is_thunk_call || (only->kind == OPERATION_SUBTRACT && only->target == SP);
}
