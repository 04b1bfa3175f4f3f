#include "host/unwind/site.h"

#include "host/unwind/code_analysis/code_analysis.h"
#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/fiber.h"
#include "host/unwind/code_analysis/instruction.h"
#include "host/unwind/code_analysis/prologue.h"
#include "host/unwind/core/cfi.h"
#include "host/unwind/go_rule.h"
#include "host/unwind/trampoline.h"

enum { STUB_LENGTH = 8, REALIGNMENT_LENGTH = 4 };

static bool lacks_decoder(const struct code *code, uint64_t address)
{
    return code->cpu->lacks_decoder && code->cpu->lacks_decoder(code, address);
}

static bool cpu_table_rule(const struct code *code, uint64_t address, struct unwind_rule *rule)
{
    return code->cpu->table_rule && code->cpu->table_rule(code, address, rule);
}

/* GCC's CFI for a MIPS16e call stub, which has no frame, puts the CFA below SP so that exception
 * handling can tell the stub from its caller. */
static bool has_cfa_below_sp(const struct code *code, const struct unwind_rule *rule)
{
    return !rule->outermost && rule->cfa.kind == LOCATION_VALUE &&
           rule->cfa.base == code->cpu->sp && rule->cfa.offset < 0;
}

/* Tries each method in turn, in the order that docs/call-stacks.md gives. */
static bool choose_rule(struct unwind_site *site, enum site_kind kind, struct unwind_rule *rule)
{
    struct code *code = site->code;
    bool is_return = kind == SITE_RETURN;
    uint64_t pc = code_strip_mode(code, site->address);
    enum confidence confidence;
    struct unwind_rule table;

    if (trampoline_rule(code, pc, is_return, rule) || go_rule(site, rule))
        return true;
    if (is_return && !lacks_decoder(code, site->address) && fiber_is_root(code, site->address)) {
        rule_init(rule, METHOD_EPILOGUE);
        return rule->outermost = site->is_fiber_root = true;
    }
    if (cfi_rule(code, pc - is_return, rule) && !has_cfa_below_sp(code, rule)) {
        if (!is_return && !rule->signal && !rule->outermost && code->cpu->fix_cfi)
            code->cpu->fix_cfi(code, site->address, rule);
        return true;
    }
    if (lacks_decoder(code, site->address)) {
        site->end = STACK_NEEDS_TABLES;
        return false;
    }
    if (is_return && (function_is_entry_point(code, site->address) ||
                      epilogue_exits_thread(code, site->address))) {
        rule_init(rule, METHOD_EPILOGUE);
        return rule->outermost = true;
    }
    /* Calls are made from a function's body, where a CPU's own tables are right. An interrupted PC
     * may be in a prologue or an epilogue, so there code analysis goes first. */
    if (is_return && cpu_table_rule(code, pc - 1, rule))
        return true;
    if (kind == SITE_SAMPLED && !code->cpu->samples_mode_bit)
        site->address |= function_mode_at(code, pc);
    confidence = code_analysis_rule(code, site->address, is_return, rule);
    if (confidence != CONFIDENCE_HIGH && cpu_table_rule(code, pc - is_return, &table)) {
        *rule = table;
        return true;
    }
    site->is_uncertain = confidence == CONFIDENCE_LOW;
    return confidence != CONFIDENCE_NONE;
}

void site_work_out(struct code *code, uint64_t address, enum site_kind kind,
                   struct unwind_site *site, struct unwind_rule *rule)
{
    struct instruction call;

    *site = (struct unwind_site){.code = code, .address = address, .end = STACK_NO_RULE};
    site->is_return = kind == SITE_RETURN;
    if (site->is_return && instruction_call_before(code, address, &call)) {
        site->after_call = true;
        site->callee = call.target;
    }
    if (choose_rule(site, kind, rule))
        site->rule = rule;
    site->returns_to_case = site->rule && !site->is_return && code->cpu->ends_switch_helper &&
                            code->cpu->ends_switch_helper(code, code_strip_mode(code, address));
    site->after_call |=
        (site->rule && site->rule->signal) || (lacks_decoder(code, address) && address & 1);
}

static uint32_t saves_reach(const struct code *code, const struct unwind_rule *rule)
{
    int64_t reach = 1;

    for (unsigned i = 0; i < rule->save_count; i++) {
        const struct register_location *save = &rule->saves[i];
        int64_t below = -(int64_t)save->offset;

        if (save->kind != LOCATION_MEMORY || save->base != REGISTER_CFA || below < code->word_size)
            return SAVES_ANYWHERE;
        reach = below > reach ? below : reach;
    }
    return (uint32_t)reach;
}

static bool is_same_rule(const void *value, const void *wanted)
{
    const struct unwind_rule *a = value, *b = wanted;

    return a->method == b->method && a->outermost == b->outermost && a->signal == b->signal &&
           rule_equal(a, b);
}

static uint64_t hash_location(uint64_t hash, const struct register_location *location)
{
    return hash_mix(hash + (uintptr_t)location->expression,
                    (uint64_t)(uint32_t)location->offset << 32 | location->base);
}

/* A program has few different rules, and those stay in the CPU's cache. */
static const struct unwind_rule *intern_rule(struct code *code, const struct unwind_rule *rule)
{
    uint64_t hash = hash_location(hash_location(rule->method, &rule->cfa), &rule->return_address);

    for (unsigned i = 0; i < rule->save_count; i++)
        hash = hash_location(hash + rule->saves[i].saved, &rule->saves[i]);

    const struct unwind_rule *known = table_find(&code->rules, hash, is_same_rule, rule);

    if (!known) {
        known = rule_copy(&code->arena, rule);
        table_add(&code->rules, hash, (void *)known);
    }
    return known;
}

struct unwind_site *site_find(struct code *code, uint64_t address, enum site_kind kind)
{
    uint64_t key = address << 2 | kind;
    struct unwind_site *site = table_get(&code->sites, key);
    struct unwind_rule rule;

    if (site)
        return site;
    site = arena_new(&code->arena, struct unwind_site);
    table_add(&code->sites, key, site);
    site_work_out(code, address, kind, site, &rule);
    if (site->rule) {
        site->rule = intern_rule(code, &rule);
        site->saves_reach = saves_reach(code, &rule);
    }
    return site;
}

bool site_never_returns(struct unwind_site *site)
{
    struct unwind_rule rule;

    if (site->returns == RETURNS_UNKNOWN) {
        enum epilogue_result result =
            epilogue_rule(site->code, site->address, site->is_return, REACH_CHECKED, &rule);

        site->returns = result < EPILOGUE_LIKELY ? RETURNS_NEVER : RETURNS_SOMETIMES;
    }
    return site->returns == RETURNS_NEVER;
}

/* Whether code does little but jump through a pointer, as a PLT stub does. */
static bool is_stub(const struct code *code, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction instruction;

    for (unsigned i = 0; i < STUB_LENGTH && instruction_next(code, &position, &instruction); i++) {
        if (instruction.flow == FLOW_JUMP)
            position.address = instruction.target;
        else if (instruction.flow != FLOW_NEXT)
            return instruction.flow > FLOW_RETURN;
    }
    return false;
}

static bool function_of(const struct unwind_site *site, struct function_bounds *function)
{
    return function_find(site->code, code_strip_mode(site->code, site->address) - site->is_return,
                         function);
}

bool site_realigns_first(const struct unwind_site *site)
{
    struct function_bounds function;
    struct instruction instruction;

    if (!site->code || site->code->cpu->link != REGISTER_NONE || !function_of(site, &function))
        return false;

    const struct unwind_cpu *cpu = site->code->cpu;
    struct code_position position = {.address = function.range.start};

    for (unsigned i = 0;
         i < REALIGNMENT_LENGTH && instruction_next(site->code, &position, &instruction); i++) {
        for (unsigned k = 0; k < instruction.operation_count; k++) {
            const struct operation *operation = &instruction.operations[k];

            if (operation->kind == OPERATION_STORE)
                continue;
            if (cpu->frame_pointers & BIT(operation->target))
                return false;
            if (operation->kind == OPERATION_REALIGN)
                return true;
        }
    }
    return false;
}

/* A frame that alloca() has grown has a known size again once its epilogue has reset SP. */
static bool epilogue_rule_by_sp(const struct unwind_site *site, bool mode, struct unwind_rule *rule)
{
    struct code *code = site->code;

    return !site->is_return &&
           epilogue_rule(code, site->address | mode, false, REACH_NO_CALLS, rule) ==
               EPILOGUE_EXACT &&
           rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == code->cpu->sp;
}

const struct unwind_rule *site_rule_by_sp(struct unwind_site *site)
{
    struct function_bounds function;
    struct unwind_rule rule;

    if (!site->rule_by_sp && !lacks_decoder(site->code, site->address) &&
        function_of(site, &function) &&
        (prologue_rule_by_sp(site->code, &function, site->address, site->is_return, &rule) ||
         epilogue_rule_by_sp(site, function.mode, &rule)))
        site->rule_by_sp = rule_copy(&site->code->arena, &rule);
    return site->rule_by_sp;
}

static enum call_match match_call(const struct unwind_site *caller,
                                  const struct unwind_site *callee)
{
    uint64_t target = code_strip_mode(caller->code, caller->callee);
    struct function_bounds function;

    if (callee->code == caller->code && function_of(callee, &function) &&
        function.range.start == target)
        return CALL_CERTAIN;
    if (is_stub(caller->code, caller->callee) || !function_find(caller->code, target, &function) ||
        function.range.start != target || prologue_has_tail_call(caller->code, &function))
        return CALL_POSSIBLE;
    return CALL_IMPOSSIBLE;
}

enum call_match site_calls(struct unwind_site *caller, const struct unwind_site *callee)
{
    if (!caller->after_call)
        return CALL_IMPOSSIBLE;
    if (!caller->callee)
        return CALL_POSSIBLE;
    if (caller->last_callee != callee) {
        caller->last_callee = callee;
        caller->last_match = match_call(caller, callee);
    }
    return caller->last_match;
}
