#include "host/probe/function_flow.h"

#include <inttypes.h>
#include <string.h>

#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/code_analysis/explorer.h"
#include "host/unwind/code_analysis/linear_sweep.h"
#include "host/unwind/core/cfi.h"

/* The most that ARM code loads from a literal pool by way of its address. */
enum { ADDRESSED_LITERAL_SIZE = 16 };

/* A jump to another part of the function. */
struct crossing {
    struct code_path path;
    uint64_t target;
};

struct flow_search {
    struct function_flow *flow;
    struct code *code;
    struct explorer explorer;
    VEC(struct address_range) parts;
    VEC(struct crossing) crossings;
    VEC(uint64_t) targets;
    VEC(uint64_t) gaps;    /* The addresses after jumps and calls, which no path may reach. */
    struct table literals; /* The bytes of those whose address is taken. */
    /* The state to assume in code that no path reaches: that at a switch, or else at a call. */
    struct code_path body;
    bool has_switch, has_call, is_assuming, has_unreached_code;
    VEC(struct flow_node *) frameless_jumps; /* By a register: tail calls, or switches. */
};

static int64_t return_address_size(const struct code *code)
{
    return code->cpu->link == REGISTER_NONE ? code->word_size : 0;
}

/* x86 pushes arguments, so the frame at a call may not be that of the body. Its CFI is exact. */
static int64_t current_depth(struct flow_search *search)
{
    struct code *code = search->code;
    struct symbolic_value sp = search->explorer.path.state.registers[code->cpu->sp];
    struct unwind_rule rule;

    if (return_address_size(code) && cfi_rule(code, search->explorer.address, &rule) &&
        !rule.outermost && rule.cfa.kind == LOCATION_VALUE && rule.cfa.base == code->cpu->sp)
        return rule.cfa.offset - return_address_size(code);
    return sp.kind == VALUE_START && sp.base == code->cpu->sp ? -(int64_t)sp.offset : DEPTH_UNKNOWN;
}

/* A return itself shows the depth, by what it pops, unless it loads SP. */
static int64_t depth_at_return(const struct flow_search *search, int64_t otherwise)
{
    const struct code *code = search->code;
    struct symbolic_state state;

    state_init(&state, code);
    state_run(&state, code, &search->explorer.instruction);

    struct symbolic_value sp = state.registers[code->cpu->sp];

    return sp.kind == VALUE_START && sp.base == code->cpu->sp
               ? sp.offset - return_address_size(code)
               : otherwise;
}

static const struct address_range *find_part(const struct flow_search *search, uint64_t address)
{
    vec_each(part, &search->parts)
        if (range_holds(*part, address))
            return part;
    return NULL;
}

static bool is_data(struct flow_search *search, uint64_t address)
{
    const struct image *debug = object_debug_image(search->code->object);
    char letter = image_mapping_symbol(search->code->image, address);

    if (!letter && debug)
        letter = image_mapping_symbol(debug, address);
    return letter ? letter == 'd' : !!table_get(&search->literals, address);
}

/* The explorer knows the literals that are loaded directly. */
static void note_addressed_literal(struct flow_search *search)
{
    const struct instruction *instruction = &search->explorer.instruction;
    const struct operation *operation = instruction->operations;

    if (search->code->cpu->pc_is_operand && instruction->operation_count == 1 &&
        !instruction->literal_size && operation->kind == OPERATION_ADD &&
        operation->a == REGISTER_NONE && operation->b == REGISTER_NONE &&
        find_part(search, operation->number))
        for (unsigned i = 0; i < ADDRESSED_LITERAL_SIZE; i++)
            table_put(&search->literals, operation->number + i, search);
}

static void note_targets(struct flow_search *search)
{
    const struct instruction *instruction = &search->explorer.instruction;
    uint64_t target;

    if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
        vec_push(&search->targets, instruction->target);
    if (instruction->flow != FLOW_TABLE)
        return;

    struct jump_table_reader reader =
        jump_table_start(search->code, instruction, search->explorer.address);

    while (jump_table_next(search->code, &reader, &target))
        vec_push(&search->targets, target);
}

/* After a jump has run. Its delay slot may have popped the frame. */
static bool is_frame_gone(const struct flow_search *search, const struct flow_node *jump)
{
    unsigned sp = search->code->cpu->sp;

    return jump->depth == 0 ||
           (search->code->cpu->has_delay_slots &&
            value_equal(search->explorer.path.state.registers[sp], value_at_start(sp, 0)));
}

/* A jump that leaves a frame behind leads to a cold part, or to an epilogue that functions share.
 * Only the latter has a name of its own. */
static void take_jump_out(struct flow_search *search, struct flow_node *node)
{
    uint64_t target = search->explorer.instruction.target;
    const struct symbol *symbol = object_symbol(search->code->object, target);
    bool is_named = symbol && !symbol->unnamed, is_frameless = is_frame_gone(search, node);
    struct function_bounds part;

    if (!find_part(search, target)) {
        if ((is_named ? !strstr(symbol->name, ".cold") : is_frameless) ||
            !function_find(search->code, target, &part) || part.mode) {
            node->exit = !is_frameless && node->depth > 0 ? EXIT_RETURN : EXIT_TAIL_CALL;
            return;
        }
        vec_push(&search->parts, part.range);
    }
    vec_push(&search->crossings, (struct crossing){search->explorer.path, target});
}

static bool has_just_popped_frame(const struct flow_node *node)
{
    while (node && node->depth == 0)
        node = node->before;
    return node;
}

static void take_indirect_jump(struct flow_search *search, struct flow_node *node)
{
    const struct explorer *explorer = &search->explorer;

    if (!is_frame_gone(search, node)) {
        search->body = explorer->path;
        search->has_switch = true;
    } else if (explorer->instruction.flow == FLOW_TAIL_CALL || has_just_popped_frame(node)) {
        node->exit = EXIT_TAIL_CALL;
    } else {
        vec_push(&search->frameless_jumps, node);
        if (!search->has_switch && !search->has_call)
            search->body = explorer->path;
    }
}

static struct flow_node *add_node(struct flow_search *search, const struct flow_node *before)
{
    struct function_flow *flow = search->flow;
    struct flow_node *node = table_get(&flow->by_address, search->explorer.address);

    if (!node) {
        node = arena_new(&flow->arena, struct flow_node);
        *node =
            (struct flow_node){search->explorer.address, current_depth(search), .before = before};
        table_add(&flow->by_address, node->address, node);
        vec_push(&flow->nodes, node);
    }
    return node;
}

/* Returns its node if the path goes straight on. */
static const struct flow_node *take_instruction(struct flow_search *search,
                                                const struct flow_node *before)
{
    struct explorer *explorer = &search->explorer;
    const struct instruction *instruction = &explorer->instruction;

    if (explorer->path.in_millicode) {
        explorer_run(explorer);
        return NULL;
    }

    struct flow_node *node = add_node(search, before);
    int64_t depth = current_depth(search);

    note_addressed_literal(search);
    note_targets(search);
    if (instruction->flow >= FLOW_CALL && !instruction->is_millicode)
        vec_push(&search->gaps, explorer->path.position.address);
    if (instruction_enters_callee(instruction) && !search->has_switch && !search->is_assuming) {
        search->body = explorer->path;
        search->has_call = true;
    }

    enum explorer_step step = explorer_run(explorer);

    /* A conditional exit is also passed by paths on which it doesn't run, with another frame. */
    if (step == STEP_LEAVES || step == STEP_JUMPS_OUT)
        node->depth = depth;
    if (step == STEP_JUMPS_OUT) {
        take_jump_out(search, node);
    } else if (step == STEP_LEAVES && instruction->flow == FLOW_RETURN) {
        node->exit = EXIT_RETURN;
        node->depth = depth_at_return(search, depth);
    } else if (step == STEP_LEAVES) {
        take_indirect_jump(search, node);
    }
    return instruction->flow == FLOW_NEXT ? node : NULL;
}

static void follow_paths(struct flow_search *search)
{
    struct explorer *explorer = &search->explorer;
    const struct flow_node *before = NULL;
    uint64_t next = 0;

    while (explorer_fetch(explorer)) {
        /* A call that never returns may be followed by a literal pool. */
        if (explorer->path.calls && is_data(search, explorer->address)) {
            explorer->path_continues = false;
            continue;
        }
        before = take_instruction(search, explorer->address == next ? before : NULL);
        next = explorer->address + explorer->instruction.size;
    }
}

static void explore_from(struct flow_search *search, const struct code_path *path, uint64_t address)
{
    vec_push(&search->crossings, (struct crossing){*path, address});
    while (search->crossings.count) {
        struct crossing crossing = search->crossings.items[--search->crossings.count];
        const struct address_range *part = find_part(search, crossing.target);

        /* Only a damaged symbol table gives a part that doesn't hold its own address. */
        if (!part)
            continue;
        search->explorer.bounds = *part;
        explorer_add(&search->explorer, &crossing.path, crossing.target);
        follow_paths(search);
    }
}

/* The first instruction at or after an address, if no path has come to it. Else 0. */
static uint64_t find_unreached(struct flow_search *search, uint64_t address)
{
    const struct address_range *part = find_part(search, address - 1);
    struct instruction instruction;

    while (part && address < part->end && !table_get(&search->flow->by_address, address)) {
        struct code_position position = {.address = address};

        if (explorer_has_seen(&search->explorer, address) || is_data(search, address))
            address += search->code->cpu->size_without_mode_bit ?: search->code->cpu->alignment;
        else if (!instruction_next(search->code, &position, &instruction))
            return 0;
        else if (instruction.is_padding || instruction.flow == FLOW_TRAP)
            address = position.address;
        else
            return address;
    }
    return 0;
}

static void explore_unreached(struct flow_search *search)
{
    search->is_assuming = true;
    for (size_t i = 0; i < search->gaps.count; i++) {
        uint64_t address = find_unreached(search, search->gaps.items[i]);

        /* Without a switch or a call that throws, nothing leads there. */
        if (!address || !(search->has_switch || search->has_call || search->frameless_jumps.count))
            continue;
        search->has_unreached_code = true;
        search->body.calls = 1;
        explore_from(search, &search->body, address);
    }
}

/* Each is a tail call if there are no cases for it to lead to. One is a switch if nothing else can
 * lead to the unreached code. */
static bool judge_frameless_jumps(struct flow_search *search, struct error *error)
{
    struct image_range handlers;
    const struct image *image = search->code->image;
    bool may_catch = search->has_call && (image_section(image, ".gcc_except_table", &handlers) ||
                                          image_section(image, ".ARM.extab", &handlers));

    if (!search->has_unreached_code) {
        vec_each(node, &search->frameless_jumps)
            (*node)->exit = EXIT_TAIL_CALL;
        return true;
    }
    if (!search->frameless_jumps.count)
        return true;
    if (search->frameless_jumps.count > 1 || search->has_switch || may_catch)
        return error_set(error, "the jump at %#" PRIx64 " may be a switch or a tail call",
                         search->frameless_jumps.items[0]->address);
    /* Its cases are unknown, and one may be nothing but an exit. */
    vec_each(node, &search->flow->nodes)
        (*node)->is_target |= (*node)->exit && (*node)->depth == 0;
    return true;
}

bool function_flow_init(struct function_flow *flow, struct code *code, struct address_range range,
                        struct error *error)
{
    struct flow_search search = {.flow = flow, .code = code};
    struct explorer *explorer = &search.explorer;

    *flow = (struct function_flow){0};
    explorer_init(explorer, code, range.start);
    explorer->returns = epilogue_is_reachable;
    explorer->path_continues = false;
    vec_push(&search.parts, range);
    explore_from(&search, &explorer->path, range.start);
    explore_unreached(&search);
    vec_each(target, &search.targets) {
        struct flow_node *node = table_get(&flow->by_address, *target);

        if (node)
            node->is_target = true;
    }

    bool ok = explorer->is_incomplete || !flow->nodes.count
                  ? error_set(error, "not all of its code can be followed")
                  : judge_frameless_jumps(&search, error);

    explorer_deinit(explorer);
    vec_deinit(&search.parts);
    vec_deinit(&search.crossings);
    vec_deinit(&search.targets);
    vec_deinit(&search.gaps);
    vec_deinit(&search.frameless_jumps);
    table_deinit(&search.literals);
    return ok;
}

void function_flow_deinit(struct function_flow *flow)
{
    arena_deinit(&flow->arena);
    table_deinit(&flow->by_address);
    vec_deinit(&flow->nodes);
}
