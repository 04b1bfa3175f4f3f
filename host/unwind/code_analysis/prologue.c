#include "host/unwind/code_analysis/prologue.h"

#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/explorer.h"

enum { FUNCTION_SIZE_MAX = 1 << 20 };

/* The frame at some instructions. Which CFA to use is known only once all have been seen. */
struct frame_shape {
    struct register_location by_pointer;
    bool is_assumed;
    const struct unwind_rule *rule; /* With the CFA by the stack pointer, if that is known. */
};

struct analysed_function {
    struct function_bounds function;
    bool moves_sp;   /* By an amount that isn't fixed, or back to a frame pointer. */
    bool grows;      /* Below the frame pointer, which on MIPS marks a fixed frame's bottom. */
    bool is_unsound; /* A return didn't go to the caller, so the start may be none. */
    bool has_tail_call;
    /* For each place where an instruction can start: the frame before it, and after a call. */
    const struct frame_shape **before, **returned_to;
};

struct prologue_pass {
    struct explorer explorer;
    struct analysed_function *analysed;
    struct symbolic_value return_address; /* As it was at the start. */
    int32_t entry_cfa;
    bool is_assuming;
    const struct frame_shape *last_shape;
    /* The frame to assume in code that no path reaches: cases of a switch, exception handlers. */
    struct code_path body;
    int64_t body_rank;
    VEC(uint64_t) unreached;
};

static const struct frame_shape **shape_slot(const struct code *code,
                                             const struct analysed_function *analysed,
                                             uint64_t address, bool after_call)
{
    uint64_t offset = address - analysed->function.range.start;

    if (offset > analysed->function.range.end - analysed->function.range.start)
        return NULL;
    return &(after_call ? analysed->returned_to : analysed->before)[offset / code->cpu->alignment];
}

static bool is_in_frame(const struct prologue_pass *pass, struct symbolic_value value)
{
    return value.kind == VALUE_START && value.base == pass->explorer.code->cpu->sp;
}

static struct register_location cfa_by(const struct prologue_pass *pass, unsigned number)
{
    struct symbolic_value value = pass->explorer.path.state.registers[number];

    return is_in_frame(pass, value)
               ? location_value(number, (int64_t)pass->entry_cfa - value.offset)
               : (struct register_location){0};
}

/* Where a value from the start is now: in its first slot, unless that is popped, or in a register.
 */
static struct register_location find_value(const struct prologue_pass *pass,
                                           struct symbolic_value wanted, unsigned home)
{
    const struct symbolic_state *state = &pass->explorer.path.state;
    struct symbolic_value sp = state->registers[pass->explorer.code->cpu->sp];

    for (unsigned i = 0; i < state->slot_count; i++) {
        const struct stack_slot *slot = &state->slots[i];

        if (value_equal(slot->value, wanted) && is_in_frame(pass, slot->address) &&
            (!is_in_frame(pass, sp) || slot->address.offset >= sp.offset))
            return location_memory(REGISTER_CFA, (int64_t)slot->address.offset - pass->entry_cfa);
    }
    if (value_equal(state->registers[home], wanted))
        return location_value(home, 0);
    for (unsigned number = 0; number < REGISTERS; number++)
        if (value_equal(state->registers[number], wanted))
            return location_value(number, 0);
    return (struct register_location){0};
}

static struct register_location cfa_by_frame_pointer(const struct prologue_pass *pass)
{
    uint64_t pointers = pass->explorer.code->cpu->frame_pointers;
    unsigned low = __builtin_ctzll(pointers), high = 63 - __builtin_clzll(pointers);
    /* Thumb code uses r7, and ARM code r11, unless it is the other way. */
    bool is_thumb = pass->analysed->function.mode;
    struct register_location location = cfa_by(pass, is_thumb ? low : high);

    return location.kind == LOCATION_VALUE ? location : cfa_by(pass, is_thumb ? high : low);
}

static const struct frame_shape *describe_frame(struct prologue_pass *pass)
{
    struct code *code = pass->explorer.code;
    const struct unwind_cpu *cpu = code->cpu;
    const struct frame_shape *last = pass->last_shape;
    struct frame_shape shape = {cfa_by_frame_pointer(pass), pass->is_assuming, NULL};
    struct unwind_rule rule;

    rule_start(&rule, METHOD_PROLOGUE);
    rule.cfa = cfa_by(pass, cpu->sp);
    rule.return_address = cpu->link == REGISTER_NONE
                              ? location_memory(REGISTER_CFA, -pass->entry_cfa)
                              : find_value(pass, pass->return_address, cpu->link);
    for (uint64_t left = cpu->preserved; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        struct register_location location = find_value(pass, value_at_start(number, 0), number);

        if (location.kind != LOCATION_VALUE || location.base != number)
            rule_save(&rule, number, location);
    }
    shape.rule =
        last && rule_equal(last->rule, &rule) ? last->rule : rule_copy(&code->arena, &rule);
    if (!last || shape.rule != last->rule || shape.is_assumed != last->is_assumed ||
        !location_equal(&shape.by_pointer, &last->by_pointer))
        pass->last_shape = arena_copy(&code->arena, &shape, sizeof shape);
    return pass->last_shape;
}

static void record(struct prologue_pass *pass, uint64_t address, bool after_call)
{
    struct code *code = pass->explorer.code;
    struct code_path *path = &pass->explorer.path;
    const struct frame_shape **slot =
        shape_slot(code, pass->analysed, code_strip_mode(code, address), after_call);

    if (!slot || *slot)
        return;
    if (!path->note)
        path->note = describe_frame(pass);
    *slot = path->note;
}

/* Jumps count before calls, and deeper frames before shallower ones. */
static void offer_body(struct prologue_pass *pass, bool is_jump)
{
    struct symbolic_value sp = pass->explorer.path.state.registers[pass->explorer.code->cpu->sp];
    int64_t rank = 1 + (is_in_frame(pass, sp) && sp.offset < 0 ? -(int64_t)sp.offset : 0) +
                   (is_jump ? INT32_MAX : 0);

    if (!pass->is_assuming && rank > pass->body_rank) {
        pass->body = pass->explorer.path;
        pass->body_rank = rank;
    }
}

/* Looks for the signs of alloca(), after an instruction has run. */
static void watch_sp(struct prologue_pass *pass, struct symbolic_value before)
{
    const struct instruction *instruction = &pass->explorer.instruction;
    const struct unwind_cpu *cpu = pass->explorer.code->cpu;
    struct symbolic_value sp = pass->explorer.path.state.registers[cpu->sp];

    /* Only x86 pushes arguments. Elsewhere a frame is complete before its first call. */
    if (sp.offset < before.offset && pass->explorer.path.calls && cpu->link != REGISTER_NONE &&
        !pass->is_assuming && cfa_by_frame_pointer(pass).kind == LOCATION_VALUE)
        pass->analysed->moves_sp = true;

    for (unsigned i = 0; i < instruction->operation_count && !pass->is_assuming; i++) {
        const struct operation *operation = &instruction->operations[i];
        unsigned operand = operation->a == REGISTER_NONE ? operation->b : operation->a;

        if (operation->kind != OPERATION_STORE && operation->target == cpu->sp)
            pass->analysed->moves_sp |=
                !is_in_frame(pass, sp) ||
                (operand != REGISTER_NONE && cpu->frame_pointers & BIT(operand));
        /* PowerPC's epilogue goes by way of another register. */
        if (operation->kind == OPERATION_ADD && operand != REGISTER_NONE && cpu->link_area &&
            cpu->frame_pointers & BIT(operand) &&
            value_equal(pass->explorer.path.state.registers[operation->target],
                        value_at_start(cpu->sp, 0)))
            pass->analysed->moves_sp = true;
    }
}

/* Within a straight line of code, the stack pointer is known wherever it goes. */
static void watch_growth(struct prologue_pass *pass)
{
    struct register_location by_pointer, by_sp;

    if (pass->explorer.instruction.flow == FLOW_NEXT ||
        pass->explorer.instruction.flow == FLOW_SYSCALL)
        return;
    by_pointer = cfa_by_frame_pointer(pass);
    by_sp = cfa_by(pass, pass->explorer.code->cpu->sp);
    pass->analysed->grows |= by_pointer.kind == LOCATION_VALUE &&
                             (by_sp.kind != LOCATION_VALUE || by_sp.offset > by_pointer.offset);
}

static void check_exit(struct prologue_pass *pass)
{
    const struct symbolic_state *state = &pass->explorer.path.state;
    const struct unwind_cpu *cpu = pass->explorer.code->cpu;
    struct symbolic_value sp = state->registers[cpu->sp];

    if (pass->explorer.instruction.flow == FLOW_RETURN) {
        if (!pass->is_assuming && is_in_frame(pass, sp) &&
            (sp.offset != pass->entry_cfa ||
             !value_equal(state->registers[REGISTER_DESTINATION], pass->return_address)))
            pass->analysed->is_unsound = true;
        return;
    }
    if (value_equal(sp, value_at_start(cpu->sp, 0)))
        pass->analysed->has_tail_call = true;
    if (pass->explorer.instruction.flow != FLOW_TAIL_CALL || sp.offset)
        offer_body(pass, true);
}

/* Thumb-1 has no long branch, and uses a call instead. */
static bool is_long_jump(const struct prologue_pass *pass)
{
    const struct instruction *instruction = &pass->explorer.instruction;
    const struct function_bounds *function = &pass->analysed->function;

    return function->mode && instruction->target & 1 &&
           instruction->target > function->range.start + 1 &&
           instruction->target < function->range.end;
}

static void take_step(struct prologue_pass *pass)
{
    struct explorer *explorer = &pass->explorer;
    struct instruction *instruction = &explorer->instruction;
    uint64_t after = explorer->path.position.address;
    struct symbolic_value sp = explorer->path.state.registers[explorer->code->cpu->sp];
    enum explorer_step step;

    record(pass, explorer->address, false);
    if (instruction->flow == FLOW_CALL && is_long_jump(pass))
        instruction->flow = FLOW_JUMP;
    step = explorer_run(explorer);
    watch_sp(pass, sp);
    watch_growth(pass);
    if (instruction->flow == FLOW_CALL) {
        /* Where a call never returns, the next instruction has another frame, or none. */
        state_call(&explorer->path.state, explorer->code->cpu);
        explorer->path.note = NULL;
        record(pass, after, true);
        offer_body(pass, false);
    }
    if (step == STEP_LEAVES)
        check_exit(pass);
    pass->analysed->has_tail_call |= step == STEP_JUMPS_OUT;
    if (instruction->flow >= FLOW_CALL && !instruction->is_millicode)
        vec_push(&pass->unreached, after);
}

/* The first instruction at or after an address, if no path has come to it. Else 0. */
static uint64_t find_unreached(struct prologue_pass *pass, uint64_t address)
{
    struct explorer *explorer = &pass->explorer;
    struct code *code = explorer->code;
    struct instruction instruction;

    while (address < explorer->bounds.end) {
        struct code_position position = {.address = address};
        uint64_t plain = code_strip_mode(code, address);

        if (*shape_slot(code, pass->analysed, plain, false))
            return 0;
        if (explorer_has_seen(explorer, plain) || !instruction_next(code, &position, &instruction))
            address += code->cpu->alignment;
        else if (instruction.is_padding)
            address = position.address;
        else
            return address;
    }
    return 0;
}

static void explore_function(struct prologue_pass *pass)
{
    struct explorer *explorer = &pass->explorer;

    while (explorer_fetch(explorer))
        take_step(pass);
    pass->is_assuming = true;
    pass->body.note = NULL;
    for (size_t i = 0; pass->body_rank && i < pass->unreached.count && explorer->steps_left; i++) {
        uint64_t address = pass->unreached.items[i];

        if (address < explorer->bounds.start || !(address = find_unreached(pass, address)))
            continue;
        explorer_add(explorer, &pass->body, address);
        while (explorer_fetch(explorer))
            take_step(pass);
    }
}

static const struct analysed_function *analyse_once(struct code *code,
                                                    const struct function_bounds *function)
{
    const struct unwind_cpu *cpu = code->cpu;
    uint64_t start = function->range.start | function->mode;
    uint64_t size = function->range.end - function->range.start;
    struct analysed_function *analysed = table_get(&code->prologues, start);
    size_t table_size = (size / cpu->alignment + 1) * sizeof *analysed->before;
    struct prologue_pass pass = {0};

    if (analysed || size > FUNCTION_SIZE_MAX || !code_bytes(code, function->range.start, size))
        return analysed;
    pass.analysed = analysed = arena_new(&code->arena, struct analysed_function);
    analysed->function = *function;
    analysed->before = arena_alloc(&code->arena, table_size);
    analysed->returned_to = arena_alloc(&code->arena, table_size);
    table_add(&code->prologues, start, analysed);
    explorer_init(&pass.explorer, code, start);
    pass.explorer.bounds = function->range;
    pass.explorer.returns = epilogue_is_reachable;
    pass.explorer.watched = WROTE_SLOT | BIT(cpu->sp) | cpu->frame_pointers;
    if (cpu->link == REGISTER_NONE) {
        pass.entry_cfa = (int32_t)code->word_size;
        pass.return_address = (struct symbolic_value){VALUE_LOADED, cpu->sp, 0};
    } else {
        pass.return_address = value_at_start(cpu->link, 0);
        pass.explorer.watched |= BIT(cpu->link);
    }
    explore_function(&pass);
    explorer_deinit(&pass.explorer);
    vec_deinit(&pass.unreached);
    return analysed;
}

static const struct frame_shape *shape_at(const struct code *code,
                                          const struct analysed_function *analysed,
                                          uint64_t address, bool after_call)
{
    const struct frame_shape **slot =
        analysed ? shape_slot(code, analysed, code_strip_mode(code, address), after_call) : NULL;

    return slot ? *slot : NULL;
}

enum prologue_result prologue_rule(struct code *code, const struct function_bounds *function,
                                   uint64_t address, bool after_call, struct unwind_rule *rule)
{
    const struct analysed_function *analysed = analyse_once(code, function);
    const struct frame_shape *shape = shape_at(code, analysed, address, after_call);

    if (!shape)
        return PROLOGUE_NOTHING;
    memcpy(rule, shape->rule, rule_size(shape->rule));
    if (shape->by_pointer.kind == LOCATION_VALUE &&
        (analysed->moves_sp || rule->cfa.kind != LOCATION_VALUE))
        rule->cfa = shape->by_pointer;
    if (rule->cfa.kind == LOCATION_UNKNOWN || rule->return_address.kind == LOCATION_UNKNOWN)
        return PROLOGUE_NOTHING;
    return shape->is_assumed || analysed->is_unsound ? PROLOGUE_ASSUMED : PROLOGUE_SOUND;
}

bool prologue_rule_by_sp(struct code *code, const struct function_bounds *function,
                         uint64_t address, bool after_call, struct unwind_rule *rule)
{
    const struct analysed_function *analysed = analyse_once(code, function);
    const struct frame_shape *shape = shape_at(code, analysed, address, after_call);

    if (!shape || analysed->grows || analysed->is_unsound)
        return false;
    memcpy(rule, shape->rule, rule_size(shape->rule));
    return rule->cfa.kind == LOCATION_VALUE && rule->return_address.kind != LOCATION_UNKNOWN;
}

bool prologue_has_tail_call(struct code *code, const struct function_bounds *function)
{
    const struct analysed_function *analysed = analyse_once(code, function);

    return !analysed || analysed->has_tail_call;
}
