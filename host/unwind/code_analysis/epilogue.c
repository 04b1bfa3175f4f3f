#include "host/unwind/code_analysis/epilogue.h"

#include "host/unwind/code_analysis/explorer.h"
#include "host/unwind/code_analysis/noreturn.h"

/* The steps are limits on the instructions explored. */
enum { STEPS_NEAR = 400, STEPS_FAR = 20000, STEPS_TO_EXIT = 6, FRAME_SIZE_MAX = 1 << 28 };

/* The frame where a path leaves the function, in terms of the registers at the start. */
struct exit_state {
    struct symbolic_value cfa, return_address;
    bool is_certain; /* The jump surely leaves the function, and isn't a switch. */
};

static struct register_location location_of(struct symbolic_value value)
{
    if (value.base == BASE_REALIGNED)
        return (struct register_location){0};
    if (value.kind == VALUE_START)
        return location_value(value.base, value.offset);
    return value.kind == VALUE_LOADED ? location_memory(value.base, value.offset)
                                      : (struct register_location){0};
}

/* Whether a value was loaded from this function's own frame, below the CFA. If the two have
 * different bases they can't be compared, and any load through SP or a frame pointer counts. */
static bool was_popped(const struct explorer *explorer, struct symbolic_value value,
                       struct symbolic_value cfa)
{
    const struct unwind_cpu *cpu = explorer->code->cpu;

    if (value.kind != VALUE_LOADED)
        return false;
    if (value.base != cfa.base || cfa.kind != VALUE_START)
        return value.base == cpu->sp ||
               unwind_cpu_frame_pointers(cpu, explorer->address & 1) & BIT(value.base);
    return value.offset < (int64_t)cfa.offset + cpu->link_area;
}

/* A return goes to the return address. A tail call leaves it where the next function expects it: in
 * the link register, or on top of the stack. */
static struct exit_state read_exit(const struct explorer *explorer)
{
    const struct code *code = explorer->code;
    const struct unwind_cpu *cpu = code->cpu;
    const struct symbolic_state *state = &explorer->path.state;
    struct exit_state exit = {state->registers[cpu->sp], state->registers[REGISTER_DESTINATION],
                              true};
    struct symbolic_value link;

    if (explorer->instruction.flow == FLOW_RETURN)
        return exit;
    exit.is_certain = explorer->instruction.flow == FLOW_TAIL_CALL;
    if (cpu->link == REGISTER_NONE) {
        exit.return_address = state_load(state, code, exit.cfa);
        exit.cfa.offset = (int32_t)((uint32_t)exit.cfa.offset + code->word_size);
        return exit;
    }
    link = state->registers[cpu->link];
    if (was_popped(explorer, link, exit.cfa)) {
        exit.return_address = link;
        exit.is_certain = true;
    } else if (!exit.is_certain &&
               (was_popped(explorer, exit.return_address, exit.cfa) ||
                value_equal(exit.return_address, value_at_start(cpu->link, 0)))) {
        exit.is_certain = true; /* A return through another register, as in "pop {r3}; bx r3". */
    } else {
        exit.return_address = link;
    }
    return exit;
}

/* Rejects exits that no compiled function has. A path that has run on past a call that never
 * returns often ends in one. */
static bool is_plausible(const struct explorer *explorer, const struct exit_state *exit)
{
    const struct unwind_cpu *cpu = explorer->code->cpu;
    struct symbolic_value cfa = exit->cfa, address = exit->return_address;

    if ((cfa.kind != VALUE_START && cfa.kind != VALUE_LOADED) || cfa.base == BASE_REALIGNED)
        return false;
    if (cfa.base == cpu->sp && (cfa.offset < 0 || cfa.offset > FRAME_SIZE_MAX))
        return false;
    if (address.kind == VALUE_START)
        return address.offset == 0 && address.base != cpu->sp &&
               (exit->is_certain || address.base == cpu->link);
    /* Without a link register, a path that ran on into the next function "returns" to the word that
     * was on top of the stack at the call. */
    if (cpu->link == REGISTER_NONE &&
        value_equal(value_at_start(address.base, address.offset), explorer->path.sp_at_call))
        return false;
    return was_popped(explorer, address, cfa);
}

static enum epilogue_result rule_from_exit(const struct explorer *explorer,
                                           struct unwind_rule *rule)
{
    const struct unwind_cpu *cpu = explorer->code->cpu;
    struct exit_state exit = read_exit(explorer);

    if (!is_plausible(explorer, &exit))
        return exit.is_certain ? EPILOGUE_NEVER_RETURNS : EPILOGUE_UNDECIDED;
    rule_init(rule, METHOD_EPILOGUE);
    rule->cfa = location_of(exit.cfa);
    rule->return_address = location_of(exit.return_address);
    for (uint64_t left = cpu->preserved; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        struct symbolic_value value = explorer->path.state.registers[number];

        if (value_equal(value, value_at_start(number, 0)))
            continue;
        /* A real exit restores each callee-saved register. If a path that may be wrong doesn't,
         * reject it. */
        if (value.kind != VALUE_LOADED && (value.kind != VALUE_START || value.offset) &&
            (explorer->path.calls || !exit.is_certain))
            return EPILOGUE_UNDECIDED;
        rule_save(rule, number, location_of(value));
    }
    if (!exit.is_certain)
        return EPILOGUE_UNCERTAIN;
    return explorer->path.calls ? EPILOGUE_LIKELY : EPILOGUE_EXACT;
}

/* Tries exits until one is likely. Paths without calls come first, so exact ones do too. */
static enum epilogue_result search(struct explorer *explorer, struct unwind_rule *rule)
{
    enum epilogue_result best = EPILOGUE_NEVER_RETURNS;
    struct unwind_rule found;

    while (best < EPILOGUE_LIKELY && explorer_fetch(explorer)) {
        enum epilogue_result result;

        if (explorer_run(explorer) != STEP_LEAVES)
            continue;
        result = rule_from_exit(explorer, &found);
        if (result <= best)
            continue;
        best = result;
        if (result >= EPILOGUE_UNCERTAIN)
            memcpy(rule, &found, rule_size(&found));
    }
    return best == EPILOGUE_NEVER_RETURNS && explorer->is_incomplete ? EPILOGUE_UNDECIDED : best;
}

enum epilogue_result epilogue_rule(struct code *code, uint64_t address, bool after_call,
                                   enum epilogue_reach reach, struct unwind_rule *rule)
{
    struct explorer explorer;
    enum epilogue_result result;

    explorer_init(&explorer, code, address);
    explorer.steps_left = reach >= REACH_CHECKED ? STEPS_FAR : STEPS_NEAR;
    if (reach == REACH_NO_CALLS)
        explorer.calls_max = 0;
    if (reach >= REACH_CHECKED)
        explorer.returns = epilogue_is_reachable;
    if (reach == REACH_GUESSING_POPS)
        explorer.pops = POPS_GUESSED;
    if (after_call) {
        struct instruction call;

        explorer.path.calls = 1;
        explorer_return(&explorer, &explorer.path,
                        instruction_call_before(code, address, &call) ? call.target : 0);
    }
    result = search(&explorer, rule);
    explorer_deinit(&explorer);
    return result;
}

bool rule_is_entry(const struct code *code, const struct unwind_rule *rule)
{
    const struct unwind_cpu *cpu = code->cpu;
    bool pushed = cpu->link == REGISTER_NONE;
    struct register_location cfa = location_value(cpu->sp, pushed ? code->word_size : 0);
    struct register_location return_address =
        pushed ? location_memory(cpu->sp, 0) : location_value(cpu->link, 0);

    return location_equal(&rule->cfa, &cfa) &&
           location_equal(&rule->return_address, &return_address);
}

bool epilogue_is_reachable(struct code *code, uint64_t start)
{
    /* Only their addresses matter, as values in the table. */
    static char yes, no;
    char *answer = table_get(&code->functions_returning, start);
    struct code_position position = {.address = start};
    struct instruction first;
    struct unwind_rule rule;

    if (!answer) {
        bool never =
            noreturn_is_named(code, start) ||
            (instruction_next(code, &position, &first) &&
             epilogue_rule(code, start, false, REACH_ANY_CALLS, &rule) == EPILOGUE_NEVER_RETURNS);

        answer = never ? &no : &yes;
        table_add(&code->functions_returning, start, answer);
    }
    return answer == &yes;
}

bool epilogue_exits_thread(struct code *code, uint64_t address)
{
    struct explorer explorer;
    bool exits = false;

    explorer_init(&explorer, code, address);
    explorer.steps_left = STEPS_TO_EXIT;
    explorer.calls_max = 0;
    while (!exits && explorer_fetch(&explorer) && explorer.instruction.flow != FLOW_BRANCH)
        exits = explorer_run(&explorer) == STEP_EXITS;
    explorer_deinit(&explorer);
    return exits;
}
