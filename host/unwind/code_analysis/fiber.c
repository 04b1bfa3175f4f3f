#include "host/unwind/code_analysis/fiber.h"

#include "host/base/memory.h"
#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/function_bounds.h"
#include "host/unwind/code_analysis/instruction.h"
#include "host/unwind/core/cfi.h"

enum { STUB_LENGTH_MAX = 8 };

static bool is_named_stub(struct code *code, uint64_t pc)
{
    static const char *const names[] = {"__start_context", "__startcontext",
                                        "libucontext_trampoline"};
    const struct symbol *symbol = object_symbol(code->object, pc);

    for (size_t i = 0; symbol && symbol->start == pc && i < COUNT_OF(names); i++)
        if (strcmp(symbol->name, names[i]) == 0)
            return true;
    return false;
}

/* Moves past a few instructions, up to and including the first branch, which is `last`. */
static bool skip_straight_code(const struct code *code, struct code_position *position,
                               struct instruction *last, bool *stores)
{
    for (unsigned i = 0; i < STUB_LENGTH_MAX && instruction_next(code, position, last); i++) {
        if (last->flow != FLOW_NEXT)
            return true;
        for (unsigned k = 0; k < last->operation_count; k++)
            *stores |= last->operations[k].kind == OPERATION_STORE;
    }
    return false;
}

/* Whether code does no more than pass control to a function like exit(). */
static bool is_noreturn_stub(struct code *code, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction last;
    struct unwind_rule rule;
    bool stores = false;

    return skip_straight_code(code, &position, &last, &stores) &&
           (last.flow == FLOW_CALL || last.flow == FLOW_JUMP) &&
           epilogue_rule(code, address, false, REACH_CHECKED, &rule) < EPILOGUE_LIKELY;
}

static bool is_jump(const struct code *code, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction instruction;

    return instruction_next(code, &position, &instruction) && instruction.flow == FLOW_JUMP;
}

/* A stub stores nothing. After at most one test, for a next context, it goes to a function that
 * never returns. Or it jumps away at once, to an exit() behind a veneer or a PLT stub. */
static bool looks_like_stub(struct code *code, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction last;
    bool stores = false;

    if (!skip_straight_code(code, &position, &last, &stores) || stores)
        return false;
    if (last.flow != FLOW_BRANCH && (last.flow != FLOW_JUMP || !instruction_falls_through(&last)))
        return is_noreturn_stub(code, address);
    return is_jump(code, position.address) || is_noreturn_stub(code, position.address) ||
           is_noreturn_stub(code, last.target);
}

/* A stub that calls the fiber does so with its first instruction. No ordinary function can: the
 * call overwrites the link register before anything has saved it. */
static bool starts_with_call(struct code *code, uint64_t pc, const struct instruction *call)
{
    struct function_bounds function;

    return !call->target && function_find(code, pc - 1, &function) &&
           function.range.start == pc - call->size;
}

bool fiber_is_root(struct code *code, uint64_t address)
{
    uint64_t pc = code_strip_mode(code, address);
    struct instruction call;
    struct cfi_entry entry;

    if (is_named_stub(code, pc))
        return true;
    if (instruction_call_before(code, address, &call))
        return code->cpu->fiber_stub_calls && starts_with_call(code, pc, &call);
    /* An FDE that covers both sides of the address shows it to be inside an ordinary function. */
    if (cfi_find(code, pc - 1, &entry) && pc < entry.range.end)
        return false;
    return looks_like_stub(code, address);
}
