#include "host/unwind/function.h"

#include "host/unwind/cfi.h"
#include "host/unwind/forward.h"
#include "host/unwind/interpreter.h"
#include "host/unwind/survey.h"

enum { PROLOGUE_LENGTH = 24, ENTRY_LENGTH = 64, MARK_BREAK = MARK_RUN | MARK_AFTER_CALL };

static uint64_t with_mode(const struct survey *survey, uint64_t address)
{
    return address | !!(*survey_mark(survey, address) & MARK_THUMB);
}

/* Runs the next instruction of a straight line. False at its end. */
static bool run_straight(struct code *code, struct position *position, struct machine_state *state,
                         struct instruction *instruction)
{
    if (!instruction_next(code, position, instruction) || instruction_ends_run(instruction))
        return false;
    if (instruction->condition == CONDITION_ALWAYS)
        state_run(state, code, instruction);
    return true;
}

/* Whether the return address was stored. On x86, a preserved register stands in for it. */
static bool has_made_frame(const struct code *code, const struct machine_state *state)
{
    const struct unwind_cpu *cpu = code->cpu;

    /* ARM code uses its link register for data too, and spills it. But not below the stack. */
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
    struct position position = {.address = address};
    struct instruction instruction;
    struct machine_state state;

    state_init(&state, code);
    for (unsigned i = 0; i < PROLOGUE_LENGTH && run_straight(code, &position, &state, &instruction);
         i++) {
        if (instruction.is_millicode || has_made_frame(code, &state))
            return true;
        if (instruction.flow == FLOW_CALL)
            break;
    }
    return false;
}

/* Whether code could be entered by a call. `if_unsure` is for code that shows nothing. */
static bool can_start(struct code *code, uint64_t address, bool if_unsure)
{
    struct rule rule;
    enum forward_result result;

    if (starts_with_prologue(code, address))
        return true;
    result = forward_rule(code, address, false, REACH_ANY_CALLS, &rule);
    if (result >= FORWARD_DOUBTFUL && !rule_is_entry(code, &rule))
        return false;
    return result >= FORWARD_LIKELY || if_unsure;
}

/* A call's target may be data read as a call, or the far end of a long jump. */
static bool is_called_function(struct code *code, struct survey *survey, uint64_t address)
{
    uint8_t *marks = survey_mark(survey, address);

    if (!(*marks & MARK_CALLED) || !(*marks & MARK_BREAK))
        return false;
    if (!(*marks & MARK_FUNCTION))
        *marks = can_start(code, with_mode(survey, address), true) ? *marks | MARK_FUNCTION
                                                                   : *marks & ~MARK_CALLED;
    return *marks & MARK_FUNCTION;
}

/* A stretch from one called function to the next. Between them may be more, which are called only
 * through pointers or from elsewhere. */
struct division {
    struct code *code;
    struct survey *survey;
    struct extent extent;
    VEC(int32_t) spans; /* For each mark, how many more jumps pass over it than over the last. */
};

static size_t index_of(const struct division *division, uint64_t address)
{
    return (address - division->extent.start) / division->survey->unit;
}

/* No function starts between the two ends of a jump within a function. */
static void span(struct division *division, uint64_t from, uint64_t target)
{
    uint64_t to = code_plain(division->code, target);

    if (!extent_holds(division->extent, to))
        return;
    division->spans.items[index_of(division, from < to ? from : to) + 1]++;
    division->spans.items[index_of(division, from < to ? to : from) + 1]--;
}

static void span_instruction(struct division *division, uint64_t address,
                             const struct instruction *instruction)
{
    uint64_t target = code_plain(division->code, instruction->target);

    if (instruction->flow == FLOW_TABLE) {
        struct table_reader reader = table_reader_start(division->code, instruction, address);

        while (table_reader_next(division->code, &reader, &target))
            span(division, address, target);
    } else if ((instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) &&
               extent_holds(division->extent, target) && !instruction->is_millicode) {
        unsigned marks = *survey_mark(division->survey, target);

        /* A jump to where a function could start may be a tail call. */
        if (marks & MARK_INSTRUCTION && !(marks & MARK_FUNCTION) &&
            (!instruction_ends_run(instruction) || !(marks & MARK_BREAK)))
            span(division, address, target);
    }
}

static void find_spans(struct division *division)
{
    struct position position = {0};
    struct instruction instruction;

    vec_resize(&division->spans, index_of(division, division->extent.end) + 2);
    for (uint64_t at = division->extent.start; at < division->extent.end;
         at += division->survey->unit) {
        if (!(*survey_mark(division->survey, at) & MARK_INSTRUCTION))
            continue;
        if (position.address != with_mode(division->survey, at))
            position = (struct position){.address = with_mode(division->survey, at)};
        if (instruction_next(division->code, &position, &instruction))
            span_instruction(division, at, &instruction);
    }
}

/* Whether a run is led to by a call that surely never returns. */
static bool follows_dead_end(struct code *code, uint64_t address)
{
    struct instruction call;

    return !instruction_call_before(code, address, &call) ||
           (call.target && !forward_function_returns(code, call.target));
}

static void divide(struct code *code, struct survey *survey, struct extent extent)
{
    struct division division = {code, survey, extent, {0}};
    int64_t depth = 0;

    find_spans(&division);
    for (uint64_t at = extent.start; at < extent.end; at += survey->unit) {
        uint8_t *marks = survey_mark(survey, at);
        uint64_t address = with_mode(survey, at);

        depth += division.spans.items[index_of(&division, at)];
        *marks |= MARK_DIVIDED;
        if (depth || !(*marks & MARK_BREAK) || *marks & MARK_FUNCTION)
            continue;
        if (*marks & MARK_RUN || follows_dead_end(code, address)
                ? can_start(code, address, false)
                : starts_with_prologue(code, address))
            *marks |= MARK_FUNCTION;
    }
    vec_deinit(&division.spans);
}

static bool find_in_survey(struct code *code, uint64_t address, struct function *function)
{
    struct survey *survey = survey_find(code, address);
    struct extent *extent = &function->extent;
    unsigned unit = code->cpu->alignment;

    if (!survey)
        return false;
    address -= address % unit;
    if (!(*survey_mark(survey, address) & MARK_DIVIDED)) {
        *extent = (struct extent){address, address + unit};
        while (extent->start > survey->extent.start &&
               !is_called_function(code, survey, extent->start))
            extent->start -= unit;
        while (extent->end < survey->extent.end && !is_called_function(code, survey, extent->end))
            extent->end += unit;
        divide(code, survey, *extent);
    }
    *extent = (struct extent){address, address + unit};
    while (extent->start > survey->extent.start &&
           !(*survey_mark(survey, extent->start) & MARK_FUNCTION))
        extent->start -= unit;
    while (extent->end < survey->extent.end &&
           !(*survey_mark(survey, extent->end) & MARK_FUNCTION) &&
           *survey_mark(survey, extent->end) & MARK_DIVIDED)
        extent->end += unit;
    function->mode = with_mode(survey, extent->start) & code->cpu->has_mode_bit;
    return true;
}

bool function_mode_at(struct code *code, uint64_t address)
{
    const struct symbol *symbol;
    const struct survey *survey;
    char said;

    if (code->image->cpu != CPU_ARM)
        return false;
    said = image_arm_mode(code->image, address);
    if (address & 2 || said == 'a' || said == 't')
        return address & 2 || said == 't';
    symbol = object_symbol(code->object, address);
    if (symbol)
        return symbol->thumb;
    survey = survey_find(code, address);
    if (!survey)
        return code->image->entry & 1;
    /* The middle of what was taken for an instruction has no mode of its own. */
    if (!*survey_mark(survey, address) && address > survey->extent.start)
        address -= survey->unit;
    return *survey_mark(survey, address) & MARK_THUMB;
}

bool function_find(struct code *code, uint64_t address, struct function *function)
{
    const struct symbol *symbol = object_symbol(code->object, address);
    struct cfi_entry entry;

    if (symbol && address - symbol->start < symbol->size) {
        function->extent = (struct extent){symbol->start, symbol->start + symbol->size};
    } else if (cfi_find(code, address, &entry)) {
        function->extent = (struct extent){code_plain(code, entry.extent.start), entry.extent.end};
    } else {
        return find_in_survey(code, address, function);
    }
    function->mode = function_mode_at(code, function->extent.start);
    return true;
}

bool function_is_entry_point(struct code *code, uint64_t address)
{
    struct position position = {.address = code->image->entry};
    struct instruction instruction;
    struct machine_state state;

    if (address <= position.address || address - position.address > 8 * ENTRY_LENGTH)
        return false;
    state_init(&state, code);
    /* A library's entry point may be any function, and the next may follow without a break. */
    for (unsigned i = 0; i < ENTRY_LENGTH && run_straight(code, &position, &state, &instruction);
         i++) {
        if (has_made_frame(code, &state) || position.address >= address)
            return position.address == address;
        /* MIPS code finds its constants by a call that leaps over them. */
        if (instruction.flow == FLOW_CALL && instruction.target > position.address &&
            instruction.target < address)
            position.address = instruction.target;
    }
    return false;
}
