#include "host/unwind/code_analysis/function_bounds.h"

#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/interpreter.h"
#include "host/unwind/code_analysis/linear_sweep.h"
#include "host/unwind/core/cfi.h"

enum {
    PROLOGUE_LENGTH = 24, /* How many instructions are searched for a prologue. */
    ENTRY_LENGTH = 64,    /* The most that start-up code has, each of up to 8 bytes. */
    MARK_MAY_START = MARK_AFTER_JUMP | MARK_AFTER_CALL
};

static uint64_t with_mode(const struct linear_sweep *sweep, uint64_t address)
{
    return address | !!(*linear_sweep_mark(sweep, address) & MARK_MODE_BIT);
}

/* Runs the next instruction, taking no conditional one. False at a jump or a return. */
static bool run_straight(struct code *code, struct code_position *position,
                         struct symbolic_state *state, struct instruction *instruction)
{
    if (!instruction_next(code, position, instruction) || !instruction_falls_through(instruction))
        return false;
    if (instruction->condition == CONDITION_ALWAYS)
        state_run(state, code, instruction);
    return true;
}

/* Whether the return address was pushed. Where the call itself does that, a 64-bit function's push
 * of a callee-saved register counts instead. */
static bool has_made_frame(const struct code *code, const struct symbolic_state *state)
{
    const struct unwind_cpu *cpu = code->cpu;

    /* A function's body may spill data from the link register too. But only a prologue lowers SP
     * and stores it in the new space. */
    for (unsigned i = 0; i < state->slot_count; i++)
        if ((cpu->link == REGISTER_NONE
                 ? code->word_size == 8 && state->slots[i].value.kind == VALUE_START
                 : value_equal(state->slots[i].value, value_at_start(cpu->link, 0))) &&
            state->slots[i].address.offset < cpu->link_area && state->registers[cpu->sp].offset < 0)
            return true;
    return false;
}

static bool starts_with_prologue(struct code *code, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction instruction;
    struct symbolic_state state;

    state_init(&state, code);
    for (unsigned i = 0; i < PROLOGUE_LENGTH && run_straight(code, &position, &state, &instruction);
         i++) {
        if (instruction.is_millicode || has_made_frame(code, &state) ||
            (code->cpu->ends_prologue && code->cpu->ends_prologue(&state, &instruction)))
            return true;
        if (instruction_enters_callee(&instruction))
            break;
    }
    return false;
}

/* Whether a function could start at an address: it has a prologue, or it returns without popping
 * anything. Code that shows neither way gives `if_unsure`. */
static bool can_start(struct code *code, uint64_t address, bool if_unsure)
{
    struct unwind_rule rule;
    enum epilogue_result result;

    if (starts_with_prologue(code, address))
        return true;
    result = epilogue_rule(code, address, false, REACH_ANY_CALLS, &rule);
    if (result >= EPILOGUE_UNCERTAIN && !rule_is_entry(code, &rule))
        return false;
    return result >= EPILOGUE_LIKELY || if_unsure;
}

/* Checks the target of a call, since the call may be data that decodes as one, or a long jump. */
static bool is_called_function(struct code *code, struct linear_sweep *sweep, uint64_t address)
{
    uint8_t *marks = linear_sweep_mark(sweep, address);

    if (!(*marks & MARK_CALLED) || !(*marks & MARK_MAY_START))
        return false;
    if (!(*marks & MARK_FUNCTION))
        *marks = can_start(code, with_mode(sweep, address), true) ? *marks | MARK_FUNCTION
                                                                  : *marks & ~MARK_CALLED;
    return *marks & MARK_FUNCTION;
}

/* Splits the range from one called function to the next. It may hold more functions, which are
 * called only through pointers or from other files. */
struct function_splitter {
    struct code *code;
    struct linear_sweep *sweep;
    struct address_range range;
    /* Per mark: the jumps that begin to span it, minus those that end. So the running sum is how
     * many jumps pass over an address. */
    VEC(int32_t) spans;
};

static size_t index_of(const struct function_splitter *splitter, uint64_t address)
{
    return (address - splitter->range.start) / splitter->sweep->unit;
}

/* No function starts between the two ends of a jump within a function. */
static void add_span(struct function_splitter *splitter, uint64_t from, uint64_t target)
{
    uint64_t to = code_strip_mode(splitter->code, target);

    if (!range_holds(splitter->range, to))
        return;
    splitter->spans.items[index_of(splitter, from < to ? from : to) + 1]++;
    splitter->spans.items[index_of(splitter, from < to ? to : from) + 1]--;
}

static void span_instruction(struct function_splitter *splitter, uint64_t address,
                             const struct instruction *instruction)
{
    uint64_t target = code_strip_mode(splitter->code, instruction->target);

    if (instruction->flow == FLOW_TABLE) {
        struct jump_table_reader reader = jump_table_start(splitter->code, instruction, address);

        while (jump_table_next(splitter->code, &reader, &target))
            add_span(splitter, address, target);
    } else if ((instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) &&
               range_holds(splitter->range, target) && !instruction->is_millicode) {
        unsigned marks = *linear_sweep_mark(splitter->sweep, target);

        /* A jump to where a function could start may be a tail call. */
        if (marks & MARK_INSTRUCTION && !(marks & MARK_FUNCTION) &&
            (instruction_falls_through(instruction) || !(marks & MARK_MAY_START)))
            add_span(splitter, address, target);
    }
}

static void find_spans(struct function_splitter *splitter)
{
    struct code_position position = {0};
    struct instruction instruction;

    vec_resize(&splitter->spans, index_of(splitter, splitter->range.end) + 2);
    for (uint64_t at = splitter->range.start; at < splitter->range.end;
         at += splitter->sweep->unit) {
        if (!(*linear_sweep_mark(splitter->sweep, at) & MARK_INSTRUCTION))
            continue;
        if (position.address != with_mode(splitter->sweep, at))
            position = (struct code_position){.address = with_mode(splitter->sweep, at)};
        if (instruction_next(splitter->code, &position, &instruction))
            span_instruction(splitter, at, &instruction);
    }
}

/* Whether the call before an address, if there is one, surely never returns. */
static bool follows_noreturn_call(struct code *code, uint64_t address)
{
    struct instruction call;

    return !instruction_call_before(code, address, &call) ||
           (call.target && !epilogue_is_reachable(code, call.target));
}

static void split_into_functions(struct code *code, struct linear_sweep *sweep,
                                 struct address_range range)
{
    struct function_splitter splitter = {code, sweep, range, {0}};
    int64_t jumps_over = 0;

    find_spans(&splitter);
    for (uint64_t at = range.start; at < range.end; at += sweep->unit) {
        uint8_t *marks = linear_sweep_mark(sweep, at);
        uint64_t address = with_mode(sweep, at);

        jumps_over += splitter.spans.items[index_of(&splitter, at)];
        *marks |= MARK_SPLIT;
        if (jumps_over || !(*marks & MARK_MAY_START) || *marks & MARK_FUNCTION)
            continue;
        /* After a call that may return, only a prologue is proof enough. */
        if (*marks & MARK_AFTER_JUMP || follows_noreturn_call(code, address)
                ? can_start(code, address, false)
                : starts_with_prologue(code, address))
            *marks |= MARK_FUNCTION;
    }
    vec_deinit(&splitter.spans);
}

/* Splits only the code between the two called functions around the address, the first time that it
 * is needed. Then the nearest MARK_FUNCTION on each side is a bound. */
static bool find_in_sweep(struct code *code, uint64_t address, struct function_bounds *function)
{
    struct linear_sweep *sweep = linear_sweep_find(code, address);
    struct address_range *range = &function->range;
    unsigned unit = code->cpu->alignment;

    if (!sweep)
        return false;
    address -= address % unit;
    if (!(*linear_sweep_mark(sweep, address) & MARK_SPLIT)) {
        *range = (struct address_range){address, address + unit};
        while (range->start > sweep->range.start && !is_called_function(code, sweep, range->start))
            range->start -= unit;
        while (range->end < sweep->range.end && !is_called_function(code, sweep, range->end))
            range->end += unit;
        split_into_functions(code, sweep, *range);
    }
    *range = (struct address_range){address, address + unit};
    while (range->start > sweep->range.start &&
           !(*linear_sweep_mark(sweep, range->start) & MARK_FUNCTION))
        range->start -= unit;
    while (range->end < sweep->range.end &&
           !(*linear_sweep_mark(sweep, range->end) & MARK_FUNCTION) &&
           *linear_sweep_mark(sweep, range->end) & MARK_SPLIT)
        range->end += unit;
    function->mode = with_mode(sweep, range->start) & code->cpu->has_mode_bit;
    return true;
}

bool function_mode_at(struct code *code, uint64_t address)
{
    return code->cpu->mode_at && code->cpu->mode_at(code, address);
}

bool function_find(struct code *code, uint64_t address, struct function_bounds *function)
{
    const struct symbol *symbol = object_symbol(code->object, address);
    struct cfi_entry entry;

    if (symbol && address - symbol->start < symbol->size) {
        function->range = (struct address_range){symbol->start, symbol->start + symbol->size};
    } else if (cfi_find(code, address, &entry)) {
        function->range =
            (struct address_range){code_strip_mode(code, entry.range.start), entry.range.end};
    } else {
        return find_in_sweep(code, address, function);
    }
    function->mode = function_mode_at(code, function->range.start);
    return true;
}

bool function_is_entry_point(struct code *code, uint64_t address)
{
    struct code_position position = {.address = code->image->entry};
    struct instruction instruction;
    struct symbolic_state state;

    if (address <= position.address || address - position.address > 8 * ENTRY_LENGTH)
        return false;
    state_init(&state, code);
    /* A library's entry point may be an ordinary function, and another may follow it directly. Both
     * make a frame, which start-up code doesn't. */
    for (unsigned i = 0; i < ENTRY_LENGTH && run_straight(code, &position, &state, &instruction);
         i++) {
        if (has_made_frame(code, &state) || position.address >= address)
            return position.address == address;
        /* Start-up code may learn its own address by a call over its constants, as on MIPS. */
        if (instruction.flow == FLOW_CALL && instruction.target > position.address &&
            instruction.target < address)
            position.address = instruction.target;
    }
    return false;
}
