#include "shared/stream/frame_rules.h"

#include "shared/stack_word.h"
#include "shared/stream/small_hash.h"

/* On the line a byte has seven bits: see REQUEST_MASK in control.c. */
enum { GROUP_BITS = 7, GROUP_MASK = 127, CHUNK_GROUPS = 5 };
/* A number has six bits in each group, and this bit in all but its last. */
enum { NUMBER_BITS = 6, NUMBER_GOES_ON = 1 << NUMBER_BITS, NUMBER_GROUPS_MAX = 6 };
enum { BOUND_BITS = 10, RANGE_GROUPS = 3 };
/* A rule's first group has a bit for each group of its chunks that isn't all ones, and this. */
enum { HAS_NEW_SHAPE = 1 << CHUNK_GROUPS };
/* What a shape has. The last is the first of SHAPE_SAVES. */
enum { IS_ROOT = 1, HAS_BASE = 2, HAS_RETURN_REGISTER = 4, HAS_RETURN_SLOT = 8, HAS_SAVE = 16 };
enum { USUAL_RETURN_SLOT = -1 };
/* On average. With more, too many sets would overflow. */
enum { WAYS_IN_USE_MAX = 7 };

#define NARROW_TAG (1U << 30)
#define WIDE_TAG (1U << 31)

/* A file's tags follow each other, so that those of sorted rules differ by little. */
uint32_t frame_rule_tag(uint32_t file, uint32_t offset, bool is_narrow)
{
    uint32_t place = offset / (is_narrow ? RULE_LINE_SIZE : RULE_BLOCK_SIZE);

    /* It is never 0, which an empty way has. */
    return (small_hash(0, file) + place) % NARROW_TAG | (is_narrow ? NARROW_TAG : WIDE_TAG);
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

static uint8_t *put_number(uint8_t *at, uint32_t number)
{
    for (; number >= NUMBER_GOES_ON; number >>= NUMBER_BITS)
        *at++ = NUMBER_GOES_ON | number % NUMBER_GOES_ON;
    *at++ = (uint8_t)number;
    return at;
}

static uint32_t take_number(struct cursor *in)
{
    uint32_t number = 0, group = NUMBER_GOES_ON;

    for (unsigned i = 0; i < NUMBER_GROUPS_MAX && group & NUMBER_GOES_ON; i++) {
        group = cursor_u8(in);
        number |= group % NUMBER_GOES_ON << NUMBER_BITS * i;
    }
    return number;
}

static uint8_t *put_distance(uint8_t *at, int16_t distance)
{
    return put_number(at, (uint32_t)zigzag_encode((uint64_t)distance));
}

static int16_t take_distance(struct cursor *in)
{
    return (int16_t)zigzag_decode(take_number(in));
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
    } else if (shape->return_slot != USUAL_RETURN_SLOT) {
        *contents |= HAS_RETURN_SLOT;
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
    shape.return_slot =
        (int16_t)(contents & HAS_RETURN_SLOT ? take_distance(in) : USUAL_RETURN_SLOT);
    for (unsigned i = 0; i < SHAPE_SAVES; i++) {
        shape.saved[i] = take_register(in, contents & HAS_SAVE << i);
        if (contents & HAS_SAVE << i)
            shape.saved_slots[i] = take_distance(in);
    }
    return shape;
}

uint8_t *frame_rule_put(uint8_t *at, const struct frame_rule *rule,
                        const struct frame_rule *previous)
{
    const struct rule_range *range = &rule->range;
    uint8_t *contents = at++;

    *contents = 0;
    at = put_number(at, range->tag - (previous ? previous->range.tag : 0));
    at = put_groups(at,
                    range->first | range->last << BOUND_BITS | range->has_calls << 2 * BOUND_BITS,
                    RANGE_GROUPS);
    for (unsigned i = 0; i < CHUNK_GROUPS; i++) {
        uint8_t holes = ~range->chunks >> GROUP_BITS * i & GROUP_MASK;

        if (holes) {
            *contents |= 1 << i;
            *at++ = holes;
        }
    }
    if (previous && frame_shape_equal(&rule->shape, &previous->shape))
        return at;
    *contents |= HAS_NEW_SHAPE;
    return put_shape(at, &rule->shape);
}

/* `rule` is the previous one, and is changed into this. */
static void take_rule(struct cursor *in, struct frame_rule *rule)
{
    struct rule_range *range = &rule->range;
    unsigned contents = cursor_u8(in);

    range->tag += take_number(in);

    uint32_t bounds = take_groups(in, RANGE_GROUPS);

    range->first = bounds % RULE_BLOCK_SIZE;
    range->last = (bounds >> BOUND_BITS) % RULE_BLOCK_SIZE;
    range->has_calls = bounds >> 2 * BOUND_BITS;
    range->chunks = UINT32_MAX;
    for (unsigned i = 0; i < CHUNK_GROUPS; i++)
        range->chunks ^= take_groups(in, contents >> i & 1) << GROUP_BITS * i;
    if (contents & HAS_NEW_SHAPE)
        rule->shape = take_shape(in);
}

/* When there is no room for another, all rules are forgotten. The desk sends them again. */
static unsigned shape_index(struct frame_rules *rules, const struct frame_shape *shape)
{
    for (unsigned i = 0; i < rules->shape_count; i++)
        if (rules->shapes[i].size == shape->size && frame_shape_equal(&rules->shapes[i], shape))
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

/* When the sets get crowded, they double. A rule is then in two, and is found in one. */
static struct rule_range *set_for_new_rule(struct frame_rules *rules, uint32_t tag)
{
    unsigned count = rules->set_mask + 1;

    if (count < RULE_SETS_FIRST) {
        rules->set_mask = RULE_SETS_FIRST - 1;
    } else if (count < RULE_SETS_MAX && ++rules->taken > count * WAYS_IN_USE_MAX) {
        memcpy(rules->sets + count, rules->sets, count * sizeof *rules->sets);
        rules->set_mask += count;
    }
    return rules->sets[tag & rules->set_mask];
}

void frame_rules_take(struct frame_rules *rules, struct cursor in)
{
    struct frame_rule rule = {0};

    while (cursor_left(&in)) {
        take_rule(&in, &rule);
        if (in.failed)
            return;

        struct rule_range range = rule.range;
        unsigned way = 0;

        range.shape = shape_index(rules, &rule.shape);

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
