#include "host/unwind/code_analysis/explorer.h"

#include <limits.h>

#include "host/unwind/code_analysis/callee_pop.h"

enum { STEPS_MAX = 200000, PATHS_MAX = 8192, BLOCK_BITS = 4096 };

void explorer_init(struct explorer *explorer, struct code *code, uint64_t address)
{
    *explorer = (struct explorer){
        .code = code,
        .bounds = {0, UINT64_MAX},
        .steps_left = STEPS_MAX,
        .calls_max = UINT_MAX,
        .path = {.position.address = address, .assumed = CONDITION_ALWAYS},
        .path_continues = true,
    };
    state_init(&explorer->path.state, code);
}

void explorer_deinit(struct explorer *explorer)
{
    vec_deinit(&explorer->paths);
    vec_deinit(&explorer->paths_after_call);
    table_deinit(&explorer->seen);
    arena_deinit(&explorer->arena);
}

bool explorer_has_seen(struct explorer *explorer, uint64_t address)
{
    const uint64_t *block = table_get(&explorer->seen, address / BLOCK_BITS);

    return block && block[address % BLOCK_BITS / 64] & BIT(address % 64);
}

/* Returns whether it is new. */
static bool mark_seen(struct explorer *explorer, uint64_t address)
{
    uint64_t *block = table_get(&explorer->seen, address / BLOCK_BITS), *word;

    if (!block) {
        block = arena_alloc(&explorer->arena, BLOCK_BITS / 8);
        table_add(&explorer->seen, address / BLOCK_BITS, block);
    }
    word = &block[address % BLOCK_BITS / 64];
    if (*word & BIT(address % 64))
        return false;
    *word |= BIT(address % 64);
    return true;
}

static void mark_data(struct explorer *explorer, uint64_t start, uint64_t size)
{
    for (uint64_t i = 0; i < size; i++)
        mark_seen(explorer, start + i);
}

static bool is_inside(const struct explorer *explorer, uint64_t address)
{
    return address >= explorer->bounds.start && address < explorer->bounds.end;
}

static bool has_room(struct explorer *explorer)
{
    if (explorer->paths.count + explorer->paths_after_call.count < PATHS_MAX)
        return true;
    explorer->is_incomplete = true;
    return false;
}

void explorer_add(struct explorer *explorer, const struct code_path *path, uint64_t address)
{
    if (explorer_has_seen(explorer, code_strip_mode(explorer->code, address)) ||
        !has_room(explorer))
        return;
    vec_push(&explorer->paths, *path);
    vec_last(&explorer->paths)->position = (struct code_position){.address = address};
    vec_last(&explorer->paths)->assumed = CONDITION_ALWAYS;
}

static bool take_path(struct explorer *explorer)
{
    if (!explorer->paths.count) {
        __typeof__(explorer->paths) empty = explorer->paths;

        explorer->paths = explorer->paths_after_call;
        explorer->paths_after_call = empty;
    }
    if (!explorer->paths.count)
        return false;
    explorer->path = explorer->paths.items[--explorer->paths.count];
    return true;
}

/* False if the path ends here. Under an assumed condition, or in millicode, an instruction may be
 * visited again: the paths for a condition and its opposite pass the same instructions, and all
 * prologues share the millicode. */
static bool decode_if_new(struct explorer *explorer)
{
    struct code_path *path = &explorer->path;
    uint64_t pc = code_strip_mode(explorer->code, path->position.address);

    explorer->address = path->position.address;
    if ((!is_inside(explorer, pc) && !path->in_millicode) ||
        !instruction_next(explorer->code, &path->position, &explorer->instruction))
        return false;
    /* An assumption lasts while instructions have that condition or its opposite. */
    if (explorer->instruction.condition >> 1 != path->assumed >> 1)
        path->assumed = CONDITION_ALWAYS;
    return mark_seen(explorer, pc) || path->assumed != CONDITION_ALWAYS || path->in_millicode;
}

bool explorer_fetch(struct explorer *explorer)
{
    for (; explorer->path_continues || take_path(explorer); explorer->path_continues = false) {
        if (!explorer->steps_left) {
            explorer->is_incomplete = true;
            return false;
        }
        explorer->steps_left--;
        if (decode_if_new(explorer))
            return explorer->path_continues = true;
    }
    return false;
}

static void invalidate_memo(struct explorer *explorer, uint64_t written)
{
    if (written & explorer->watched)
        explorer->path.memo = NULL;
}

/* For a conditional instruction: returns whether this path runs it. In "addeq sp, #8; popeq {pc}"
 * both run or neither does, so the path splits in two, and each remembers its assumption. */
static bool split_on_condition(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    const struct unwind_cpu *cpu = explorer->code->cpu;
    struct code_path *path = &explorer->path;
    uint64_t written = instruction_writes(instruction);

    if (path->assumed != CONDITION_ALWAYS)
        return path->assumed == instruction->condition;
    /* If it moves neither the PC nor SP, don't split: just forget what it may have written. */
    if (instruction->flow == FLOW_NEXT && !(written & BIT(cpu->sp))) {
        state_forget(&path->state, written);
        invalidate_memo(explorer, written);
        return false;
    }
    if (has_room(explorer)) {
        vec_push(&explorer->paths, *path);
        if (instruction->condition != CONDITION_OTHER && instruction->flow == FLOW_NEXT)
            vec_last(&explorer->paths)->assumed = instruction->condition ^ 1;
    }
    if (instruction->condition != CONDITION_OTHER)
        path->assumed = instruction->condition;
    return true;
}

static enum explorer_step jump(struct explorer *explorer, uint64_t target)
{
    struct code_path *path = &explorer->path;

    path->position = (struct code_position){.address = target};
    path->assumed = CONDITION_ALWAYS;
    return is_inside(explorer, target) || path->in_millicode ? STEP_GOES_ON : STEP_JUMPS_OUT;
}

void explorer_return(struct explorer *explorer, struct code_path *path, uint64_t target)
{
    struct code *code = explorer->code;
    struct symbolic_value *sp = &path->state.registers[code->cpu->sp];
    int popped = explorer->pops == POPS_IGNORED ? 0 : callee_pop_find(code, target);

    if (popped == CALLEE_POP_UNKNOWN && explorer->pops == POPS_GUESSED)
        popped = callee_pop_guess(code, path->position.address);
    state_call(&path->state, code->cpu);
    path->memo = NULL;
    path->assumed = CONDITION_ALWAYS;
    path->sp_at_call = *sp;
    if (popped > 0 && sp->kind == VALUE_START)
        sp->offset = (int32_t)((uint32_t)sp->offset + popped);
}

/* Ends the path, and queues its continuation behind all paths with fewer calls. */
static void cross_call(struct explorer *explorer)
{
    uint64_t target = explorer->instruction.target;
    struct code_path *path = &explorer->path;

    explorer->path_continues = false;
    if (path->calls >= explorer->calls_max) {
        explorer->is_incomplete = true;
        return;
    }
    if ((target && explorer->returns && !explorer->returns(explorer->code, target)) ||
        !has_room(explorer))
        return;
    path->calls++;
    vec_push(&explorer->paths_after_call, *path);
    explorer_return(explorer, vec_last(&explorer->paths_after_call), target);
}

static void follow_table(struct explorer *explorer)
{
    struct jump_table_reader reader =
        jump_table_start(explorer->code, &explorer->instruction, explorer->address);
    uint64_t target;

    /* A table of unknown length may be read too far, so it counts as a trusted call. */
    explorer->path.calls += !reader.table.count;
    for (; explorer->steps_left && jump_table_next(explorer->code, &reader, &target);
         explorer->steps_left--)
        explorer_add(explorer, &explorer->path, target);
    mark_data(explorer, reader.table.start, reader.at - reader.table.start);
    explorer->is_incomplete |= reader.at == reader.table.start;
    explorer->path_continues = false;
}

static enum explorer_step make_syscall(struct explorer *explorer)
{
    const struct unwind_cpu *cpu = explorer->code->cpu;
    struct symbolic_value *number = &explorer->path.state.registers[cpu->syscall_register];

    if (number->kind == VALUE_NUMBER && number->offset == cpu->exit_syscall) {
        explorer->path_continues = false;
        return STEP_EXITS;
    }
    /* The register may now hold the result. */
    if (!(cpu->preserved & BIT(cpu->syscall_register)))
        *number = (struct symbolic_value){0};
    return STEP_GOES_ON;
}

enum explorer_step explorer_run(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    struct code_path *path = &explorer->path;
    struct symbolic_value *destination = &path->state.registers[REGISTER_DESTINATION];

    mark_data(explorer, instruction->literal, instruction->literal_size);
    if (instruction->condition != CONDITION_ALWAYS && !split_on_condition(explorer))
        return STEP_GOES_ON;
    invalidate_memo(explorer, state_run(&path->state, explorer->code, instruction));
    switch (instruction->flow) {
    case FLOW_NEXT:
        return STEP_GOES_ON;
    case FLOW_SYSCALL:
        return make_syscall(explorer);
    case FLOW_BRANCH:
        if (!is_inside(explorer, instruction->target))
            return STEP_JUMPS_OUT;
        explorer_add(explorer, path, instruction->target);
        return STEP_GOES_ON;
    case FLOW_CALL:
        if (!instruction->is_thunk_call)
            cross_call(explorer);
        return STEP_GOES_ON;
    case FLOW_JUMP:
        path->in_millicode |= instruction->is_millicode;
        return jump(explorer, instruction->target);
    case FLOW_TABLE:
        follow_table(explorer);
        return STEP_GOES_ON;
    case FLOW_TRAP:
        explorer->path_continues = false;
        return STEP_GOES_ON;
    default:
        /* Millicode returns to the constant address that its caller linked. */
        if (path->in_millicode && destination->kind == VALUE_NUMBER) {
            path->in_millicode = false;
            return jump(explorer, (uint32_t)destination->offset);
        }
        explorer->path_continues = false;
        return STEP_LEAVES;
    }
}
