#include "host/rules/block_rules.h"

#include <sys/param.h>

#include "host/unwind/code_analysis/instruction.h"

/* In a function longer than this, decoding starts so far before the block and falls into step. */
enum { LEAD_IN = 2048 };

/* An instruction, or the call that a return address follows. */
struct shaped_point {
    uint32_t offset, size;
    bool is_call, has_shape;
    struct frame_shape shape;
};

typedef VEC(struct shaped_point) point_list;

static void add_point(const struct function_block *block, uint64_t address, enum site_kind kind,
                      struct shaped_point point, point_list *points)
{
    struct unwind_site site;
    struct unwind_rule rule;

    site_work_out(block->code, address, kind, &site, &rule);
    point.has_shape = frame_shape_of(&site, block->registers, &point.shape);
    vec_push(points, point);
}

/* Those from offset `first` to before `end`. Padding never runs, and so is left out. */
static void list_points(const struct function_block *block, uint32_t first, uint32_t end,
                        point_list *points)
{
    const struct code *code = block->code;
    const struct address_range *range = &block->function.range;
    uint64_t from = first - block->to_offset, to = MIN(end - block->to_offset, range->end);
    uint64_t start = (int64_t)(from - range->start) > LEAD_IN ? from - LEAD_IN : range->start;
    struct code_position position = {.address = start | block->function.mode};
    struct instruction instruction;

    while (code_strip_mode(code, position.address) < to) {
        uint64_t address = position.address, plain = code_strip_mode(code, address);
        uint32_t offset = (uint32_t)(plain + block->to_offset);

        if (!instruction_next(code, &position, &instruction)) {
            position = (struct code_position){.address = address + code->cpu->alignment};
            continue;
        }
        if (offset >= first && !instruction.is_padding)
            add_point(block, code->cpu->samples_mode_bit ? address : plain, SITE_SAMPLED,
                      (struct shaped_point){offset, .size = MIN(instruction.size, end - offset)},
                      points);

        uint32_t call = (uint32_t)(position.address + block->to_offset) - RULE_CALL_DISTANCE;

        if (instruction.flow == FLOW_CALL && call >= first && call < end)
            add_point(block, position.address, SITE_RETURN,
                      (struct shaped_point){call, 1, .is_call = true}, points);
    }
}

static bool has_shape(const struct shaped_point *point, const struct frame_shape *shape)
{
    return point->has_shape && frame_shape_equal(&point->shape, shape);
}

static bool are_alike(const struct shaped_point *one, const struct shaped_point *other)
{
    return other->has_shape ? has_shape(one, &other->shape) : !one->has_shape;
}

static struct frame_rule rule_over(const struct function_block *block,
                                   const struct shaped_point *first, const struct shaped_point *end,
                                   const struct shaped_point *model, bool is_narrow)
{
    struct frame_rule rule = {{.tag = frame_rule_tag(block->file, first->offset, is_narrow),
                               .chunks = UINT32_MAX,
                               .first = first->offset % RULE_BLOCK_SIZE,
                               .last = (end[-1].offset + end[-1].size - 1) % RULE_BLOCK_SIZE,
                               .has_calls = model->is_call},
                              model->shape};

    for (const struct shaped_point *point = first; point < end; point++) {
        if (point->is_call || has_shape(point, &model->shape))
            continue;
        /* The agent looks a PC up with its mode bit, which may be in the next chunk. */
        for (uint32_t at = 0; at <= block->code->cpu->samples_mode_bit && at < point->size; at++)
            rule.range.chunks &= ~(1U << frame_rule_chunk(&rule.range, point->offset + at));
    }
    return rule;
}

/* For code that makes no call: one with the shape that most of it has, if there is such. */
static const struct shaped_point *commonest(const struct shaped_point *first,
                                            const struct shaped_point *end)
{
    const struct shaped_point *leader = first;
    unsigned lead = 0;

    for (const struct shaped_point *point = first; point < end; point++) {
        leader = lead ? leader : point;
        lead = are_alike(point, leader) ? lead + 1 : lead - 1;
    }
    return leader;
}

void block_rules_make(const struct function_block *block, frame_rule_list *rules)
{
    point_list points = {0};

    list_points(block, block->first, block->first + RULE_BLOCK_SIZE, &points);

    const struct shaped_point *first = points.items, *last = first + points.count;

    while (first < last) {
        const struct shaped_point *call = NULL, *end = first;

        for (; end < last && (!end->is_call || !call || are_alike(end, call)); end++)
            call = end->is_call ? end : call;
        /* What comes between two calls of different shapes goes with the second. */
        end = end < last ? call + 1 : end;
        call = call ?: commonest(first, end);
        if (call->has_shape)
            vec_push(rules, rule_over(block, first, end, call, false));
        first = end;
    }
    vec_deinit(&points);
}

bool block_rules_make_narrow(const struct function_block *block, uint32_t offset,
                             struct frame_rule *rule)
{
    uint32_t line = offset - offset % RULE_LINE_SIZE;
    const struct shaped_point *model = NULL, *first = NULL, *last = NULL;
    point_list points = {0};

    list_points(block, line, line + RULE_LINE_SIZE, &points);
    vec_each(point, &points)
        if (!point->is_call && point->offset <= offset)
            model = point;

    bool found = model && model->has_shape;

    /* It takes in the neighbours with this shape, as long as each byte can have a chunk. */
    for (size_t i = 0; found && i < points.count; i++) {
        const struct shaped_point *point = &points.items[i];

        if (point->is_call || !has_shape(point, &model->shape))
            continue;
        if (!first && model->offset + model->size - point->offset <= RULE_CHUNKS)
            first = point;
        if (first && point->offset + point->size - first->offset <= RULE_CHUNKS)
            last = point;
    }
    found = first && last;
    if (found)
        *rule = rule_over(block, first, last + 1, model, true);
    vec_deinit(&points);
    return found;
}
