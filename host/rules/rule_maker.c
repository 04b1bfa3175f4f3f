#include "host/rules/rule_maker.h"

#include "host/base/memory.h"
#include "host/rules/block_rules.h"
#include "host/unwind/walk.h"
#include "shared/stream/code_maps.h"

/* Once a stack is in a function this short, the rest of it is likely to run too. */
enum { WHOLE_FUNCTION_MAX = 4 * RULE_BLOCK_SIZE };
/* A rule is sent again if a sample lacks it this long after, by the board's clock. The wait doubles
 * each time, for a while. */
#define FIRST_WAIT_NS UINT64_C(400000000)
enum { DOUBLINGS_MAX = 5 };

struct sent_rule {
    struct frame_rule rule;
    uint64_t time;
    unsigned repeats;
};

/* What was made for a struct function_block. */
struct known_block {
    struct function_block block;
    bool is_made; /* Until then it is only a guess, and has no rules. */
    VEC(struct sent_rule) rules;
};

/* A place in a file that stacks pass through. */
struct known_point {
    struct known_block *known; /* NULL if its function has no bounds. */
    bool was_given_narrow_rule;
};

struct rule_maker {
    struct machine *machine;
    struct unwinder *unwinder;
    void (*send)(void *context, const struct frame_rule *rule);
    void *context;
    uint64_t time;
    struct sampled_registers registers;
    struct table blocks, points;
    VEC(struct known_block *) guesses; /* Every block, in the order in which it became known. */
    size_t next_guess;
    struct arena arena;
    struct unwound_stack stack;
    struct unwind_site *sites[UNWIND_DEPTH_MAX];
};

struct rule_maker *rule_maker_create(const struct recording *recording, struct resolver *resolver,
                                     void (*send)(void *context, const struct frame_rule *rule),
                                     void *context)
{
    struct rule_maker *maker = memory_alloc(1, sizeof *maker);

    maker->machine = machine_create(recording, resolver);
    maker->unwinder = unwinder_create(recording);
    maker->send = send;
    maker->context = context;
    maker->stack.sites = maker->sites;
    return maker;
}

void rule_maker_destroy(struct rule_maker *maker)
{
    table_each(slot, &maker->blocks)
        vec_deinit(&((struct known_block *)slot->value)->rules);
    table_deinit(&maker->blocks);
    table_deinit(&maker->points);
    vec_deinit(&maker->guesses);
    arena_deinit(&maker->arena);
    unwinder_destroy(maker->unwinder);
    machine_destroy(maker->machine);
    free(maker);
}

static void add_rule(struct rule_maker *maker, struct known_block *known,
                     const struct frame_rule *rule)
{
    vec_push(&known->rules, (struct sent_rule){*rule, .time = maker->time});
    maker->send(maker->context, rule);
}

static void make_block(struct rule_maker *maker, struct known_block *known)
{
    frame_rule_list rules = {0};

    if (known->is_made)
        return;
    known->is_made = true;
    block_rules_make(&known->block, &rules);
    vec_each(rule, &rules)
        add_rule(maker, known, rule);
    vec_deinit(&rules);
}

bool rule_maker_guess(struct rule_maker *maker)
{
    if (maker->next_guess == maker->guesses.count)
        return false;
    make_block(maker, maker->guesses.items[maker->next_guess++]);
    return true;
}

static struct known_block *know_block(struct rule_maker *maker, const struct function_block *block)
{
    uint64_t key = hash_mix(hash_mix(block->file, block->first), block->function.range.start);
    struct known_block *known = table_get(&maker->blocks, key);

    if (known)
        return known;
    known = arena_new(&maker->arena, struct known_block);
    known->block = *block;
    table_add(&maker->blocks, key, known);
    vec_push(&maker->guesses, known);
    return known;
}

static uint32_t block_start(uint64_t offset)
{
    return (uint32_t)(offset - offset % RULE_BLOCK_SIZE);
}

static struct known_block *know_function(struct rule_maker *maker, struct function_block block,
                                         uint32_t offset)
{
    const struct address_range *range = &block.function.range;

    if (!function_find(block.code, code_strip_mode(block.code, offset - block.to_offset),
                       &block.function))
        return NULL;
    block.first = block_start(offset);

    struct known_block *known = know_block(maker, &block);

    for (uint64_t at = block_start(range->start + block.to_offset);
         range->end - range->start <= WHOLE_FUNCTION_MAX && at < range->end + block.to_offset;
         at += RULE_BLOCK_SIZE) {
        block.first = (uint32_t)at;
        know_block(maker, &block);
    }
    return known;
}

/* The frame's place as the agent sees it, whose offset is left in `*offset`. NULL if it has no
 * file. */
static struct known_point *know_point(struct rule_maker *maker, const struct address_space *space,
                                      const struct unwind_site *site, uint64_t ip, uint32_t *offset)
{
    const struct mapping *mapping =
        site->code ? address_space_peek(space, ip - site->is_return) : NULL;

    if (!mapping)
        return NULL;

    struct function_block block = {site->code, .registers = maker->registers};
    uint64_t in_file = ip - mapping->placement.start + mapping->placement.offset;

    block.file = code_file_key(mapping->path, mapping->stamp, mapping->placement.start);
    block.to_offset = in_file - code_strip_mode(site->code, site->address);
    if (!block.file || in_file > UINT32_MAX - RULE_BLOCK_SIZE)
        return NULL;
    *offset = (uint32_t)(site->is_return ? site->address + block.to_offset - RULE_CALL_DISTANCE
                                         : in_file);

    uint64_t key = hash_mix(hash_mix(block.file, *offset), site->is_return);
    struct known_point *point = table_get(&maker->points, key);

    if (!point) {
        point = arena_new(&maker->arena, struct known_point);
        point->known = know_function(maker, block, *offset);
        table_add(&maker->points, key, point);
    }
    return point;
}

/* Returns whether a rule was made for that place. With `is_lacking` the agent didn't have it. */
static bool has_rule(struct rule_maker *maker, struct known_block *known, uint32_t offset,
                     bool is_call, bool is_lacking)
{
    bool found = false;

    vec_each(sent, &known->rules) {
        const struct rule_range *range = &sent->rule.range;

        if (!frame_rule_holds(range, offset, is_call))
            continue;
        found = true;
        if (is_lacking && maker->time > sent->time + (FIRST_WAIT_NS << sent->repeats)) {
            sent->time = maker->time;
            sent->repeats += sent->repeats < DOUBLINGS_MAX;
            maker->send(maker->context, &sent->rule);
        }
    }
    return found;
}

/* Start-up code may have a rule like any other, and only junk where that finds its caller. */
static bool ends_in_junk(const struct rule_maker *maker, size_t frame)
{
    struct unwind_site *site = maker->sites[frame];

    return frame + 1 == maker->stack.count && maker->stack.end == STACK_WHOLE && site->is_return &&
           site->rule && !site->rule->outermost && site_never_returns(site);
}

/* For one call alone: a root, or a return address that follows none, as those of Go's do. */
static bool make_call_rule(const struct rule_maker *maker, size_t frame, uint32_t file,
                           uint32_t offset, struct frame_rule *rule)
{
    *rule = (struct frame_rule){{.tag = frame_rule_tag(file, offset, true),
                                 .first = offset % RULE_BLOCK_SIZE,
                                 .last = offset % RULE_BLOCK_SIZE,
                                 .has_calls = true},
                                frame_shape_of_root()};
    return ends_in_junk(maker, frame) ||
           frame_shape_of(maker->sites[frame], maker->registers, &rule->shape);
}

static void take_frame(struct rule_maker *maker, const struct address_space *space, size_t frame,
                       bool is_lacking)
{
    bool is_call = maker->sites[frame]->is_return;
    uint32_t offset;
    struct known_point *point =
        know_point(maker, space, maker->sites[frame], maker->stack.frames[frame].ip, &offset);
    struct frame_rule rule;

    if (!point || !point->known)
        return;
    make_block(maker, point->known);

    const struct function_block *block = &point->known->block;
    bool is_covered = has_rule(maker, point->known, offset, is_call, is_lacking);

    if (point->was_given_narrow_rule || (is_covered && !ends_in_junk(maker, frame)))
        return;
    point->was_given_narrow_rule = true;
    if (is_call ? make_call_rule(maker, frame, block->file, offset, &rule)
                : block_rules_make_narrow(block, offset, &rule))
        add_rule(maker, point->known, &rule);
}

/* A dead return address is of a function that runs, and so is likely to be sampled soon. Its rule
 * also lets the agent see that it is dead. */
static void take_word(struct rule_maker *maker, const struct address_space *space, uint64_t word)
{
    uint64_t ip = word & ~(uint64_t)maker->stack.cpu->has_mode_bit;
    const struct mapping *mapping = address_space_find(space, ip - 1);
    struct code *code = mapping ? unwinder_code(maker->unwinder, mapping->object) : NULL;
    uint32_t offset;

    if (!code || code->cpu->sp != maker->stack.cpu->sp)
        return;

    uint64_t address = object_address(mapping->object, &mapping->placement, ip - 1) + 1;
    const struct unwind_site *site = site_find(code, address + (word - ip), SITE_RETURN);

    if (site->after_call)
        know_point(maker, space, site, ip, &offset);
}

void rule_maker_take(struct rule_maker *maker, const struct record *record)
{
    const struct lean_stack *lean = record->type == PERF_RECORD_SAMPLE ? record->sample.lean : NULL;

    if (record->type == PERF_RECORD_SAMPLE && (!lean || !lean->lacks_rule || !record->event))
        return;
    machine_catch_up(maker->machine);
    if (!lean) {
        machine_apply(maker->machine, record);
        return;
    }

    const struct address_space *space =
        machine_thread(maker->machine, record->pid, record->tid)->space;

    unwind_sample(maker->unwinder, space, record, &maker->stack);
    maker->time = record->time;
    maker->registers =
        (struct sampled_registers){maker->stack.cpu, record->event->attr.sample_regs_user};
    for (size_t frame = 0; frame < maker->stack.count && maker->sites[frame]; frame++)
        take_frame(maker, space, frame, frame == lean->ruled_frames);
    for (uint32_t i = 0; maker->stack.count && i < lean->word_count; i++)
        take_word(maker, space, lean->words[i].value);
}
