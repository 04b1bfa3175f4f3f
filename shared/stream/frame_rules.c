#include "shared/stream/frame_rules.h"

#include "shared/stack_word.h"
#include "shared/stream/small_hash.h"

/* On the line a byte has seven bits: see REQUEST_MASK in control.c. */
enum { GROUP_BITS = 7, GROUP_MASK = 127, TAG_GROUPS = 4, CHUNK_GROUPS = 5, RANGE_GROUPS = 3 };
/* A distance takes one byte if it is small, and else this and three more. */
enum { LONG_DISTANCE = 127, DISTANCE_GROUPS = 3 };
/* What a shape has. The last is the first of SHAPE_SAVES. */
enum { IS_ROOT = 1, HAS_BASE = 2, HAS_RETURN_REGISTER = 4, HAS_SAVE = 8 };

uint32_t frame_rule_tag(uint32_t file, uint32_t offset, bool is_narrow)
{
    uint32_t place = is_narrow ? ~(offset / RULE_LINE_SIZE) : offset / RULE_BLOCK_SIZE;

    /* It is never 0, which an empty way has. */
    return small_hash(file * 0x5bd1e995U, place) >> 5 | 1U << 27;
}

unsigned frame_rule_chunk(const struct rule_range *range, uint32_t offset)
{
    unsigned chunk = offset % RULE_BLOCK_SIZE - range->first;

    for (unsigned last = range->last - range->first; last >= RULE_CHUNKS; last /= 2)
        chunk /= 2;
    return chunk;
}

bool frame_rule_holds(const struct rule_range *range, uint32_t offset, bool is_call)
{
    unsigned at = offset % RULE_BLOCK_SIZE;

    if (at < range->first || at > range->last)
        return false;
    return is_call ? range->has_calls : range->chunks >> frame_rule_chunk(range, offset) & 1;
}

static uint8_t *put_groups(uint8_t *at, uint32_t value, unsigned count)
{
    for (; count; count--, value >>= GROUP_BITS)
        *at++ = value & GROUP_MASK;
    return at;
}

static uint32_t take_groups(struct cursor *in, unsigned count)
{
    uint32_t value = 0;

    for (unsigned i = 0; i < count; i++)
        value |= (uint32_t)(cursor_u8(in) & GROUP_MASK) << GROUP_BITS * i;
    return value;
}

static uint8_t *put_distance(uint8_t *at, int16_t distance)
{
    uint32_t code = (uint32_t)zigzag_encode((uint64_t)distance);

    *at++ = code < LONG_DISTANCE ? (uint8_t)code : LONG_DISTANCE;
    return code < LONG_DISTANCE ? at : put_groups(at, code, DISTANCE_GROUPS);
}

static int16_t take_distance(struct cursor *in)
{
    uint32_t code = take_groups(in, 1);

    return (int16_t)zigzag_decode(code < LONG_DISTANCE ? code : take_groups(in, DISTANCE_GROUPS));
}

static uint8_t *put_shape(uint8_t *at, const struct frame_shape *shape)
{
    uint8_t *contents = at++;

    *contents = shape->is_root ? IS_ROOT : 0;
    at = put_distance(at, shape->size);
    if (shape->base != NO_REGISTER) {
        *contents |= HAS_BASE;
        *at++ = shape->base;
        at = put_distance(at, shape->base_offset);
    }
    if (shape->return_register != NO_REGISTER) {
        *contents |= HAS_RETURN_REGISTER;
        *at++ = shape->return_register;
    } else {
        at = put_distance(at, shape->return_slot);
    }
    for (unsigned i = 0; i < SHAPE_SAVES && shape->saved[i] != NO_REGISTER; i++) {
        *contents |= HAS_SAVE << i;
        *at++ = shape->saved[i];
        at = put_distance(at, shape->saved_slots[i]);
    }
    return at;
}

static uint8_t take_register(struct cursor *in, bool is_there)
{
    return is_there ? cursor_u8(in) % USER_REGISTERS_MAX : NO_REGISTER;
}

static struct frame_shape take_shape(struct cursor *in)
{
    unsigned contents = cursor_u8(in);
    struct frame_shape shape = {.is_root = contents & IS_ROOT, .size = take_distance(in)};

    shape.base = take_register(in, contents & HAS_BASE);
    if (contents & HAS_BASE)
        shape.base_offset = take_distance(in);
    shape.return_register = take_register(in, contents & HAS_RETURN_REGISTER);
    if (!(contents & HAS_RETURN_REGISTER))
        shape.return_slot = take_distance(in);
    for (unsigned i = 0; i < SHAPE_SAVES; i++) {
        shape.saved[i] = take_register(in, contents & HAS_SAVE << i);
        if (contents & HAS_SAVE << i)
            shape.saved_slots[i] = take_distance(in);
    }
    return shape;
}

uint8_t *frame_rule_put(uint8_t *at, const struct frame_rule *rule)
{
    const struct rule_range *range = &rule->range;

    at = put_groups(at, range->tag, TAG_GROUPS);
    at = put_groups(at, range->chunks, CHUNK_GROUPS);
    at = put_groups(at, range->first | range->last << 10 | range->has_calls << 20, RANGE_GROUPS);
    return put_shape(at, &rule->shape);
}

/* When there is no room for another, all rules are forgotten. The desk sends them again. */
static unsigned shape_index(struct frame_rules *rules, const struct frame_shape *shape)
{
    for (unsigned i = 0; i < rules->shape_count; i++)
        if (rules->shapes[i].size == shape->size &&
            memcmp(&rules->shapes[i], shape, sizeof *shape) == 0)
            return i;
    if (rules->shape_count == RULE_SHAPES)
        memset(rules, 0,
               offsetof(struct frame_rules, sets) + (rules->set_mask + 1) * sizeof *rules->sets);
    rules->shapes[rules->shape_count] = *shape;
    return rules->shape_count++;
}

static void move_to_front(struct rule_range *set, unsigned way, struct rule_range range)
{
    for (; way; way--)
        set[way] = set[way - 1];
    *set = range;
}

/* When the sets are half full, they double. A rule is then in two, and is found in one. */
static struct rule_range *set_for_new_rule(struct frame_rules *rules, uint32_t tag)
{
    unsigned count = rules->set_mask + 1;

    if (count < RULE_SETS_FIRST) {
        rules->set_mask = RULE_SETS_FIRST - 1;
    } else if (count < RULE_SETS_MAX && ++rules->taken > count * RULE_WAYS / 2) {
        memcpy(rules->sets + count, rules->sets, count * sizeof *rules->sets);
        rules->set_mask += count;
    }
    return rules->sets[tag & rules->set_mask];
}

void frame_rules_take(struct frame_rules *rules, struct cursor in)
{
    while (cursor_left(&in)) {
        struct rule_range range = {.tag = take_groups(&in, TAG_GROUPS)};

        range.chunks = take_groups(&in, CHUNK_GROUPS);

        uint32_t bounds = take_groups(&in, RANGE_GROUPS);
        struct frame_shape shape = take_shape(&in);
        unsigned way = 0;

        if (in.failed)
            return;
        range.first = bounds % RULE_BLOCK_SIZE;
        range.last = (bounds >> 10) % RULE_BLOCK_SIZE;
        range.has_calls = bounds >> 20;
        range.shape = shape_index(rules, &shape);

        struct rule_range *set = set_for_new_rule(rules, range.tag);

        /* It takes the place of one that a doubling has left in the wrong set, or its own if it
         * comes again. */
        while (way < RULE_WAYS - 1 && !((set[way].tag ^ range.tag) & rules->set_mask) &&
               (set[way].tag != range.tag || set[way].first != range.first))
            way++;
        move_to_front(set, way, range);
    }
}

const struct frame_shape *frame_rules_find(struct frame_rules *rules, uint32_t file,
                                           uint32_t offset, bool is_call, bool is_narrow)
{
    uint32_t tag = frame_rule_tag(file, offset, is_narrow);
    struct rule_range *set = rules->sets[tag & rules->set_mask];

    for (unsigned way = 0; way < RULE_WAYS; way++) {
        if (set[way].tag == tag && frame_rule_holds(&set[way], offset, is_call)) {
            if (way)
                move_to_front(set, way, set[way]);
            return &rules->shapes[set->shape];
        }
    }
    return NULL;
}
