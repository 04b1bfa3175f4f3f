#include "host/unwind/code_analysis/explorer.h"

#include <limits.h>

enum { STEPS_MAX = 200000, PATHS_MAX = 8192, BLOCK_BITS = 4096 };

void explorer_init(struct explorer *explorer, struct code *code, uint64_t address)
{
    *explorer = (struct explorer){
        .code = code,
        .bounds = {0, UINT64_MAX},
        .steps_left = STEPS_MAX,
        .calls_max = UINT_MAX,
        .path = {.position.address = address, .assumed = CONDITION_ALWAYS},
        .is_live = true,
    };
    state_init(&explorer->path.state, code);
}

void explorer_deinit(struct explorer *explorer)
{
    vec_deinit(&explorer->now);
    vec_deinit(&explorer->later);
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
    if (explorer->now.count + explorer->later.count < PATHS_MAX)
        return true;
    explorer->gave_up = true;
    return false;
}

void explorer_add(struct explorer *explorer, const struct code_path *path, uint64_t address)
{
    if (explorer_has_seen(explorer, code_strip_mode(explorer->code, address)) ||
        !has_room(explorer))
        return;
    vec_push(&explorer->now, *path);
    vec_last(&explorer->now)->position = (struct code_position){.address = address};
    vec_last(&explorer->now)->assumed = CONDITION_ALWAYS;
}

static bool take_path(struct explorer *explorer)
{
    if (!explorer->now.count) {
        __typeof__(explorer->now) empty = explorer->now;

        explorer->now = explorer->later;
        explorer->later = empty;
    }
    if (!explorer->now.count)
        return false;
    explorer->path = explorer->now.items[--explorer->now.count];
    return true;
}

/* Both outcomes of a condition pass the same instructions, so those don't count as visits. */
static bool decode_if_new(struct explorer *explorer)
{
    struct code_path *path = &explorer->path;
    uint64_t plain = code_strip_mode(explorer->code, path->position.address);

    explorer->address = path->position.address;
    if ((!is_inside(explorer, plain) && !path->in_millicode) ||
        !instruction_next(explorer->code, &path->position, &explorer->instruction))
        return false;
    if (explorer->instruction.condition >> 1 != path->assumed >> 1)
        path->assumed = CONDITION_ALWAYS;
    return mark_seen(explorer, plain) || path->assumed != CONDITION_ALWAYS || path->in_millicode;
}

bool explorer_fetch(struct explorer *explorer)
{
    for (; explorer->is_live || take_path(explorer); explorer->is_live = false) {
        if (!explorer->steps_left) {
            explorer->gave_up = true;
            return false;
        }
        explorer->steps_left--;
        if (decode_if_new(explorer))
            return explorer->is_live = true;
    }
    return false;
}

static void note_writes(struct explorer *explorer, uint64_t written)
{
    if (written & explorer->watched)
        explorer->path.note = NULL;
}

/* Returns whether this path runs the conditional instruction. The other outcome is queued. */
static bool settle_condition(struct explorer *explorer)
{
    const struct instruction *instruction = &explorer->instruction;
    const struct unwind_cpu *cpu = explorer->code->cpu;
    struct code_path *path = &explorer->path;
    uint64_t written = instruction_writes(instruction);

    if (path->assumed != CONDITION_ALWAYS)
        return path->assumed == instruction->condition;
    if (instruction->flow == FLOW_NEXT && !(written & BIT(cpu->sp))) {
        state_forget(&path->state, written);
        note_writes(explorer, written);
        return false;
    }
    if (has_room(explorer)) {
        vec_push(&explorer->now, *path);
        if (instruction->condition != CONDITION_OTHER && instruction->flow == FLOW_NEXT)
            vec_last(&explorer->now)->assumed = instruction->condition ^ 1;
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

static void cross_call(struct explorer *explorer)
{
    const struct unwind_cpu *cpu = explorer->code->cpu;
    uint64_t target = explorer->instruction.target;
    struct code_path *path = &explorer->path;

    explorer->is_live = false;
    if (path->calls >= explorer->calls_max) {
        explorer->gave_up = true;
        return;
    }
    if ((target && explorer->returns && !explorer->returns(explorer->code, target)) ||
        !has_room(explorer))
        return;
    state_call(&path->state, cpu);
    path->note = NULL;
    path->calls++;
    path->assumed = CONDITION_ALWAYS;
    path->sp_at_call = path->state.registers[cpu->sp];
    vec_push(&explorer->later, *path);
}

static void follow_table(struct explorer *explorer)
{
    struct jump_table_reader reader =
        jump_table_start(explorer->code, &explorer->instruction, explorer->address);
    uint64_t target;

    /* A table of unknown length may be read too far, which is as bad as trusting a call. */
    explorer->path.calls += !reader.table.count;
    for (; explorer->steps_left && jump_table_next(explorer->code, &reader, &target);
         explorer->steps_left--)
        explorer_add(explorer, &explorer->path, target);
    mark_data(explorer, reader.table.start, reader.at - reader.table.start);
    explorer->gave_up |= reader.at == reader.table.start;
    explorer->is_live = false;
}

static enum explorer_step make_syscall(struct explorer *explorer)
{
    const struct unwind_cpu *cpu = explorer->code->cpu;
    struct symbolic_value *number = &explorer->path.state.registers[cpu->syscall_register];

    if (number->kind == VALUE_NUMBER && number->offset == cpu->exit_syscall) {
        explorer->is_live = false;
        return STEP_EXITS;
    }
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
    if (instruction->condition != CONDITION_ALWAYS && !settle_condition(explorer))
        return STEP_GOES_ON;
    note_writes(explorer, state_run(&path->state, explorer->code, instruction));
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
        cross_call(explorer);
        return STEP_GOES_ON;
    case FLOW_JUMP:
        path->in_millicode |= instruction->is_millicode;
        return jump(explorer, instruction->target);
    case FLOW_TABLE:
        follow_table(explorer);
        return STEP_GOES_ON;
    case FLOW_TRAP:
        explorer->is_live = false;
        return STEP_GOES_ON;
    default:
        if (path->in_millicode && destination->kind == VALUE_NUMBER) {
            path->in_millicode = false;
            return jump(explorer, (uint32_t)destination->offset);
        }
        explorer->is_live = false;
        return STEP_LEAVES;
    }
}
