#include "host/unwind/code_analysis/callee_pop.h"

#include "host/unwind/code_analysis/explorer.h"

enum { STEPS_TO_RETURN = 4000, STEPS_TO_CALL = 200, STACK_ALIGNMENT = 16 };

/* A path may run on past a call that never returns, to the next function's return. So prefer one
 * that leaves no frame behind. */
static int read_return(struct code *code, uint64_t target)
{
    struct symbolic_value no_frame = value_at_start(code->cpu->sp, (int32_t)code->word_size);
    int popped = CALLEE_POP_UNKNOWN;
    struct explorer explorer;

    explorer_init(&explorer, code, target);
    explorer.steps_left = STEPS_TO_RETURN;
    explorer.pops = POPS_IGNORED;
    while (explorer_fetch(&explorer)) {
        if (explorer_run(&explorer) != STEP_LEAVES || explorer.instruction.flow != FLOW_RETURN)
            continue;

        bool is_sure = value_equal(explorer.path.state.registers[code->cpu->sp], no_frame);

        if (is_sure || popped == CALLEE_POP_UNKNOWN)
            popped = explorer.instruction.popped;
        if (is_sure)
            break;
    }
    explorer_deinit(&explorer);
    return popped;
}

int callee_pop_find(struct code *code, uint64_t target)
{
    if (!code->cpu->callee_may_pop)
        return 0;
    if (!target)
        return CALLEE_POP_UNKNOWN;

    int *popped = table_get(&code->callee_pops, target);

    if (!popped) {
        popped = arena_new(&code->arena, int);
        *popped = read_return(code, target);
        table_add(&code->callee_pops, target, popped);
    }
    return *popped;
}

/* SP is aligned at each call, and again after the return. If it would be one word short of that at
 * the next of either, the callee has popped that word. */
int callee_pop_guess(struct code *code, uint64_t return_address)
{
    struct symbolic_value sp = {0};
    struct explorer explorer;

    explorer_init(&explorer, code, return_address);
    explorer.steps_left = STEPS_TO_CALL;
    explorer.calls_max = 0;
    while (sp.kind != VALUE_START && explorer_fetch(&explorer)) {
        explorer_run(&explorer);
        if (instruction_enters_callee(&explorer.instruction) ||
            explorer.instruction.flow == FLOW_RETURN)
            sp = explorer.path.state.registers[code->cpu->sp];
    }
    explorer_deinit(&explorer);
    if (sp.kind != VALUE_START || sp.base != code->cpu->sp)
        return 0;
    return ((uint32_t)sp.offset + code->word_size) % STACK_ALIGNMENT ? 0 : (int)code->word_size;
}
