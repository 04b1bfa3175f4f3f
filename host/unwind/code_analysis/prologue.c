#include "host/unwind/code_analysis/prologue.h"

#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/explorer.h"

enum { FUNCTION_SIZE_MAX = 1 << 20 };

/* The frame at an instruction, shared by neighbours that have the same. It holds the CFA in two
 * forms, because only the whole function shows whether the stack pointer will do. */
struct prologue_frame {
    struct register_location cfa_by_pointer; /* By the frame pointer, if there is one. */
    bool is_assumed;                         /* No path from the start leads here. */
    const struct unwind_rule *rule; /* With the CFA by the stack pointer, if that is known. */
};

struct analysed_function {
    struct function_bounds function;
    bool needs_frame_pointer; /* SP moves by a variable amount, or is restored from it. */
    bool grows_below_pointer; /* SP goes lower after the frame pointer was set. */
    bool is_unsound;          /* A return didn't match the entry, so the start may be wrong. */
    bool has_tail_call;
    /* By offset / alignment: the frame before the instruction there, and the frame when a call
     * returns there. */
    const struct prologue_frame **before, **returned_to;
};

struct prologue_pass {
    struct explorer explorer;
    struct analysed_function *analysed;
    struct symbolic_value return_address; /* As it was at the start. */
    int32_t entry_cfa;                    /* The CFA minus SP at the start. */
    uint64_t frame_pointers;              /* The registers that may be one. */
    int64_t pointer_height;               /* The frame pointer minus SP, where it was set. */
    bool is_assuming;                     /* The pass has moved on to unreached code. */
    const struct prologue_frame *last_frame;
    /* The frame to assume in code that no path reaches: cases of a switch, exception handlers. */
    struct code_path body;
    int64_t body_rank;       /* See consider_as_body(). 0 while there is none. */
    VEC(uint64_t) unreached; /* Addresses after jumps and calls, which the paths may miss. */
};

static const struct prologue_frame **frame_slot(const struct code *code,
                                                const struct analysed_function *analysed,
                                                uint64_t address, bool after_call)
{
    uint64_t offset = address - analysed->function.range.start;

    if (offset > analysed->function.range.end - analysed->function.range.start)
        return NULL;
    return &(after_call ? analysed->returned_to : analysed->before)[offset / code->cpu->alignment];
}

/* Whether a value is the stack pointer of the function's start, plus a constant. */
static bool is_in_frame(const struct prologue_pass *pass, struct symbolic_value value)
{
    return value.kind == VALUE_START && value.base == pass->explorer.code->cpu->sp;
}

/* The CFA as an offset from a register, or unknown if that doesn't point into the frame. */
static struct register_location cfa_by(const struct prologue_pass *pass, unsigned number)
{
    struct symbolic_value value = pass->explorer.path.state.registers[number];

    return is_in_frame(pass, value)
               ? location_value(number, (int64_t)pass->entry_cfa - value.offset)
               : (struct register_location){0};
}

static bool is_realigned(struct symbolic_value value)
{
    return value.kind == VALUE_START && value.base == BASE_REALIGNED;
}

/* A slot below a realignment is found from the frame pointer if that was set there, or else from
 * SP. Unknown if the slot is elsewhere, or has been popped. */
static struct register_location find_realigned(const struct prologue_pass *pass,
                                               struct symbolic_value address)
{
    const struct symbolic_value *registers = pass->explorer.path.state.registers;
    unsigned sp = pass->explorer.code->cpu->sp, pointer = __builtin_ctzll(pass->frame_pointers);
    unsigned base = is_realigned(registers[pointer]) ? pointer : sp;

    if (!is_realigned(address) || !is_realigned(registers[base]) ||
        (is_realigned(registers[sp]) && address.offset < registers[sp].offset))
        return (struct register_location){0};
    return location_memory(base, (int64_t)address.offset - registers[base].offset);
}

/* Where a value of the caller's is now: in the first stack slot that got it, unless that has been
 * popped; else in its own register, `home`; else in any other. */
static struct register_location find_value(const struct prologue_pass *pass,
                                           struct symbolic_value wanted, unsigned home)
{
    const struct symbolic_state *state = &pass->explorer.path.state;
    struct symbolic_value sp = state->registers[pass->explorer.code->cpu->sp];

    for (unsigned i = 0; i < state->slot_count; i++) {
        const struct stack_slot *slot = &state->slots[i];

        if (!value_equal(slot->value, wanted))
            continue;
        if (find_realigned(pass, slot->address).kind != LOCATION_UNKNOWN)
            return find_realigned(pass, slot->address);
        if (is_in_frame(pass, slot->address) &&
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
    uint64_t pointers = pass->frame_pointers;
    unsigned low = __builtin_ctzll(pointers), high = 63 - __builtin_clzll(pointers);
    /* Try the usual frame pointer of this instruction set first (r7 in Thumb, r11 in ARM), then the
     * other: compilers don't all keep to that. */
    bool mode = pass->analysed->function.mode;
    struct register_location location = cfa_by(pass, mode ? low : high);

    return location.kind == LOCATION_VALUE ? location : cfa_by(pass, mode ? high : low);
}

static const struct prologue_frame *describe_frame(struct prologue_pass *pass)
{
    struct code *code = pass->explorer.code;
    const struct unwind_cpu *cpu = code->cpu;
    const struct prologue_frame *last = pass->last_frame;
    struct prologue_frame frame = {cfa_by_frame_pointer(pass), pass->is_assuming, NULL};
    struct unwind_rule rule;

    rule_init(&rule, METHOD_PROLOGUE);
    rule.cfa = cfa_by(pass, cpu->sp);
    /* GCC's x86 code may realign SP before it sets the frame pointer. It then keeps the CFA in a
     * register, and later in the frame. */
    if (cpu->link == REGISTER_NONE && !rule.cfa.kind && !frame.cfa_by_pointer.kind)
        rule.cfa = find_value(pass, value_at_start(cpu->sp, pass->entry_cfa), cpu->sp);
    rule.return_address = cpu->link == REGISTER_NONE
                              ? location_memory(REGISTER_CFA, -pass->entry_cfa)
                              : find_value(pass, pass->return_address, cpu->link);
    for (uint64_t left = cpu->preserved; left; left &= left - 1) {
        unsigned number = __builtin_ctzll(left);
        struct register_location location = find_value(pass, value_at_start(number, 0), number);

        if (location.kind != LOCATION_VALUE || location.base != number)
            rule_save(&rule, number, location);
    }
    frame.rule =
        last && rule_equal(last->rule, &rule) ? last->rule : rule_copy(&code->arena, &rule);
    if (!last || frame.rule != last->rule || frame.is_assumed != last->is_assumed ||
        !location_equal(&frame.cfa_by_pointer, &last->cfa_by_pointer))
        pass->last_frame = arena_copy(&code->arena, &frame, sizeof frame);
    return pass->last_frame;
}

/* The first path to reach an address decides its frame. The path's memo saves describing a frame
 * that hasn't changed. */
static void record_frame(struct prologue_pass *pass, uint64_t address, bool after_call)
{
    struct code *code = pass->explorer.code;
    struct code_path *path = &pass->explorer.path;
    const struct prologue_frame **slot =
        frame_slot(code, pass->analysed, code_strip_mode(code, address), after_call);

    if (!slot || *slot)
        return;
    if (!path->memo)
        path->memo = describe_frame(pass);
    *slot = path->memo;
}

/* Picks the state to assume in unreached code. That at an indirect jump is best, since it is
 * probably the switch that leads there; next best is that at a call. Among equals, the deepest
 * frame wins. */
static void consider_as_body(struct prologue_pass *pass, bool is_jump)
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
static void detect_dynamic_frame(struct prologue_pass *pass, struct symbolic_value before)
{
    const struct instruction *instruction = &pass->explorer.instruction;
    const struct unwind_cpu *cpu = pass->explorer.code->cpu;
    struct symbolic_value sp = pass->explorer.path.state.registers[cpu->sp];

    /* With a link register, arguments aren't pushed, so a fixed frame is complete before the first
     * call. */
    if (sp.offset < before.offset && pass->explorer.path.calls && cpu->link != REGISTER_NONE &&
        !pass->is_assuming && cfa_by_frame_pointer(pass).kind == LOCATION_VALUE)
        pass->analysed->needs_frame_pointer = true;

    for (unsigned i = 0; i < instruction->operation_count && !pass->is_assuming; i++) {
        const struct operation *operation = &instruction->operations[i];
        unsigned operand = operation->a == REGISTER_NONE ? operation->b : operation->a;

        if (operation->kind != OPERATION_STORE && operation->target == cpu->sp)
            pass->analysed->needs_frame_pointer |=
                !is_in_frame(pass, sp) ||
                (operand != REGISTER_NONE && pass->frame_pointers & BIT(operand));
        /* An epilogue may restore SP by way of another register, as PowerPC's does. */
        if (operation->kind == OPERATION_ADD && operand != REGISTER_NONE && cpu->link_area &&
            pass->frame_pointers & BIT(operand) &&
            value_equal(pass->explorer.path.state.registers[operation->target],
                        value_at_start(cpu->sp, 0)))
            pass->analysed->needs_frame_pointer = true;
    }
}

/* A frame pointer may be set once the fixed frame is complete, as on MIPS. A lower SP at a jump or
 * a call then means alloca(). Between those, SP may dip for a moment, which does no harm. */
static void detect_growth(struct prologue_pass *pass)
{
    const struct instruction *instruction = &pass->explorer.instruction;
    struct register_location cfa_by_pointer = cfa_by_frame_pointer(pass);
    struct register_location cfa_by_sp = cfa_by(pass, pass->explorer.code->cpu->sp);
    int64_t height = (int64_t)cfa_by_sp.offset - cfa_by_pointer.offset;

    if (cfa_by_pointer.kind != LOCATION_VALUE)
        return;
    if (instruction_writes(instruction) & BIT(cfa_by_pointer.base) && height > pass->pointer_height)
        pass->pointer_height = height;
    if (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_SYSCALL)
        pass->analysed->grows_below_pointer |=
            cfa_by_sp.kind != LOCATION_VALUE || height > pass->pointer_height;
}

/* At a return, the frame must be gone and the destination be the caller. Any other indirect jump is
 * a tail call if the frame is gone, and may be a switch. */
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
        consider_as_body(pass, true);
}

/* A call to the middle of the same function is a jump: Thumb-1 has no other long branch. */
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

    record_frame(pass, explorer->address, false);
    if (instruction->flow == FLOW_CALL && is_long_jump(pass))
        instruction->flow = FLOW_JUMP;
    step = explorer_run(explorer);
    detect_dynamic_frame(pass, sp);
    detect_growth(pass);
    if (instruction->flow == FLOW_CALL) {
        /* Record the return address's frame apart: if the call never returns, the next instruction
         * belongs to another path, with another frame. */
        if (!instruction->is_thunk_call) {
            state_call(&explorer->path.state, explorer->code->cpu);
            explorer->path.memo = NULL;
            consider_as_body(pass, false);
        }
        record_frame(pass, after, true);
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
        uint64_t pc = code_strip_mode(code, address);

        if (*frame_slot(code, pass->analysed, pc, false))
            return 0;
        if (explorer_has_seen(explorer, pc) || !instruction_next(code, &position, &instruction))
            address += code->cpu->alignment;
        else if (instruction.is_padding)
            address = position.address;
        else
            return address;
    }
    return 0;
}

/* First follows all paths from the start. Then enters each piece of code that they missed, with the
 * frame of the function's body. */
static void explore_function(struct prologue_pass *pass)
{
    struct explorer *explorer = &pass->explorer;

    while (explorer_fetch(explorer))
        take_step(pass);
    pass->is_assuming = true;
    pass->body.memo = NULL;
    for (size_t i = 0; pass->body_rank && i < pass->unreached.count && explorer->steps_left; i++) {
        uint64_t address = pass->unreached.items[i];

        if (address < explorer->bounds.start || !(address = find_unreached(pass, address)))
            continue;
        explorer_add(explorer, &pass->body, address);
        while (explorer_fetch(explorer))
            take_step(pass);
    }
}

static struct analysed_function *analyse(struct code *code, const struct function_bounds *function,
                                         enum explorer_pops pops)
{
    const struct unwind_cpu *cpu = code->cpu;
    uint64_t start = function->range.start | function->mode;
    uint64_t size = function->range.end - function->range.start;
    struct analysed_function *analysed = arena_new(&code->arena, struct analysed_function);
    size_t table_size = (size / cpu->alignment + 1) * sizeof *analysed->before;
    struct prologue_pass pass = {.analysed = analysed};

    analysed->function = *function;
    analysed->before = arena_alloc(&code->arena, table_size);
    analysed->returned_to = arena_alloc(&code->arena, table_size);
    explorer_init(&pass.explorer, code, start);
    pass.explorer.bounds = function->range;
    pass.explorer.pops = pops;
    pass.explorer.returns = epilogue_is_reachable;
    pass.frame_pointers = unwind_cpu_frame_pointers(cpu, function->mode);
    pass.explorer.watched = WROTE_SLOT | BIT(cpu->sp) | pass.frame_pointers;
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

static const struct analysed_function *analyse_once(struct code *code,
                                                    const struct function_bounds *function)
{
    uint64_t start = function->range.start | function->mode;
    uint64_t size = function->range.end - function->range.start;
    struct analysed_function *analysed = table_get(&code->prologues, start);

    if (analysed || size > FUNCTION_SIZE_MAX || !code_bytes(code, function->range.start, size))
        return analysed;
    analysed = analyse(code, function, POPS_KNOWN);
    /* Guesses are believed only if they make every return match the entry. */
    if (analysed->is_unsound && code->cpu->callee_may_pop) {
        struct analysed_function *guessed = analyse(code, function, POPS_GUESSED);

        analysed = guessed->is_unsound ? analysed : guessed;
    }
    table_add(&code->prologues, start, analysed);
    return analysed;
}

/* Where a callee may pop arguments, SP is less certain than a pointer to the frame record. V8's
 * builtins do so on x86-64 too. */
static bool prefers_pointer(const struct code *code, const struct prologue_frame *frame)
{
    int32_t record_size = 2 * (int32_t)code->word_size;
    const struct register_location *saved = rule_saved(frame->rule, frame->cfa_by_pointer.base);

    return code->cpu->link == REGISTER_NONE && frame->cfa_by_pointer.offset == record_size &&
           saved && saved->kind == LOCATION_MEMORY && saved->offset == -record_size;
}

static const struct prologue_frame *frame_at(const struct code *code,
                                             const struct analysed_function *analysed,
                                             uint64_t address, bool after_call)
{
    const struct prologue_frame **slot =
        analysed ? frame_slot(code, analysed, code_strip_mode(code, address), after_call) : NULL;

    return slot ? *slot : NULL;
}

enum prologue_result prologue_rule(struct code *code, const struct function_bounds *function,
                                   uint64_t address, bool after_call, struct unwind_rule *rule)
{
    const struct analysed_function *analysed = analyse_once(code, function);
    const struct prologue_frame *frame = frame_at(code, analysed, address, after_call);

    if (!frame)
        return PROLOGUE_NO_RULE;
    memcpy(rule, frame->rule, rule_size(frame->rule));
    if (frame->cfa_by_pointer.kind == LOCATION_VALUE &&
        (analysed->needs_frame_pointer || prefers_pointer(code, frame) ||
         rule->cfa.kind != LOCATION_VALUE))
        rule->cfa = frame->cfa_by_pointer;
    if (rule->cfa.kind == LOCATION_UNKNOWN || rule->return_address.kind == LOCATION_UNKNOWN)
        return PROLOGUE_NO_RULE;
    return frame->is_assumed || analysed->is_unsound ? PROLOGUE_ASSUMED : PROLOGUE_SOUND;
}

bool prologue_rule_by_sp(struct code *code, const struct function_bounds *function,
                         uint64_t address, bool after_call, struct unwind_rule *rule)
{
    const struct analysed_function *analysed = analyse_once(code, function);
    const struct prologue_frame *frame = frame_at(code, analysed, address, after_call);

    /* x86 code sets its frame pointer before it makes room for its locals, so there a lower SP is
     * no sign of alloca(). */
    if (!frame || analysed->is_unsound ||
        (prefers_pointer(code, frame) ? analysed->needs_frame_pointer
                                      : analysed->grows_below_pointer))
        return false;
    memcpy(rule, frame->rule, rule_size(frame->rule));
    return rule->cfa.kind == LOCATION_VALUE && rule->cfa.base == code->cpu->sp &&
           rule->return_address.kind != LOCATION_UNKNOWN;
}

bool prologue_has_tail_call(struct code *code, const struct function_bounds *function)
{
    const struct analysed_function *analysed = analyse_once(code, function);

    return !analysed || analysed->has_tail_call;
}
