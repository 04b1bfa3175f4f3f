#include "shared/trail.h"

/* A step is a kind, an operand, and the gap in positions since the last pointer. */
enum step_kind {
    STEP_END,
    STEP_SKIP,     /* No pointer in the next GAP_MAX positions. */
    STEP_IP,       /* The sample's own address. */
    STEP_RELATIVE, /* Into the stack: words above the pointer's own address. */
    STEP_PLACE,
    STEP_SPAN, /* No pointer, but this many further positions that the caller knows of. */
    STEP_KINDS,
};

enum {
    GAP_BITS = 7,
    GAP_MAX = (1 << GAP_BITS) - 1,
    KIND_SHIFT = GAP_BITS + PLACE_BITS + 1,
    CONTEXTS = 3,
    GUESSES_MAX = CONTEXTS * TRAIL_WAYS,
};

struct guesses {
    uint32_t steps[GUESSES_MAX];
    unsigned count;
};

static uint32_t step_make(unsigned kind, uint32_t operand, unsigned gap)
{
    return kind << KIND_SHIFT | operand << GAP_BITS | gap;
}

static uint32_t step_operand(uint32_t step)
{
    return step >> GAP_BITS & (2 * PLACE_UNKNOWN - 1);
}

static uint64_t relative_base(const struct trail *trail, uint32_t position)
{
    return trail->sp + (trail->kind == TRAIL_STACK ? (int32_t)(position * trail->word_size)
                                                   : -(int32_t)TRAIL_BELOW_SP);
}

static uint32_t describe(const struct trail *trail, uint32_t position, uint64_t value)
{
    unsigned gap = position - trail->next;
    uint64_t above = value - relative_base(trail, position);

    if (trail->kind == TRAIL_STACK && !value)
        return step_make(STEP_SPAN, gap, 0);
    if (gap > GAP_MAX)
        return step_make(STEP_SKIP, 0, 0);
    if (value == trail->ip)
        return step_make(STEP_IP, 0, gap);
    if (trail->sp && above < TRAIL_REACH && above % 4 == 0)
        return step_make(STEP_RELATIVE, (uint32_t)above / 4, gap);
    return step_make(STEP_PLACE, place_find(trail->places, value), gap);
}

static uint32_t mix(uint32_t hash, uint32_t word)
{
    hash = (hash ^ word) * 0x9e3779b1U;
    return hash ^ hash >> 15;
}

/* From the most exact to the loosest. */
static uint32_t context(const struct trail *trail, unsigned level)
{
    uint32_t seed = mix(0x5bd1e995, trail->kind * CONTEXTS + level);
    uint32_t ip = (uint32_t)trail->ip;
    uint32_t last = trail->previous >> GAP_BITS;
    uint32_t address = (uint32_t)relative_base(trail, trail->next);

    if (trail->kind == TRAIL_STACK && trail->next)
        return mix(mix(seed, level == 1 ? 0 : last), level == 2 ? 0 : address);
    if (trail->kind == TRAIL_CHAIN && last >> (KIND_SHIFT - GAP_BITS) == STEP_PLACE)
        return mix(mix(seed, last), level ? 0 : trail->next);
    seed = mix(seed, trail->next);
    if (trail->kind == TRAIL_STACK || trail->kind == TRAIL_REGISTERS)
        return mix(mix(seed, level == 1 ? 0 : address), level == 2 ? 0 : ip >> (level ? 6 : 8));
    return mix(seed, level == 2 ? 0 : ip >> (level ? 9 : 5));
}

static struct trail_bucket *bucket_of(const struct trail *trail, uint32_t hash, uint16_t *tag)
{
    *tag = (uint16_t)(hash >> 16) | 1;
    return &trail->memory->buckets[hash % TRAIL_BUCKETS];
}

static unsigned rank_of(const struct guesses *guesses, uint32_t step)
{
    unsigned rank = 0;

    while (rank < guesses->count && guesses->steps[rank] != step)
        rank++;
    return rank;
}

static void recall(const struct trail *trail, uint32_t hash, struct guesses *guesses)
{
    uint16_t tag;
    const struct trail_bucket *bucket = bucket_of(trail, hash, &tag);

    for (unsigned way = 0; way < TRAIL_WAYS; way++)
        if (bucket->tags[way] == tag && rank_of(guesses, bucket->steps[way]) == guesses->count)
            guesses->steps[guesses->count++] = bucket->steps[way];
}

static void remember(const struct trail *trail, uint32_t hash, uint32_t step)
{
    uint16_t tag;
    struct trail_bucket *bucket = bucket_of(trail, hash, &tag);
    uint16_t moving_tag = tag;
    uint32_t moving = step;

    for (unsigned way = 0; way < TRAIL_WAYS; way++) {
        uint16_t old_tag = bucket->tags[way];
        uint32_t old = bucket->steps[way];

        bucket->tags[way] = moving_tag;
        bucket->steps[way] = moving;
        if (old_tag == tag && old == step)
            break;
        moving_tag = old_tag;
        moving = old;
    }
}

/* Right guesses travel as the length of their run, plus one; 0 runs to the end of the trail. */
static bool code_hit(struct trail *trail, bool hit)
{
    if (columns_decoding(trail->columns)) {
        if (!trail->in_run)
            trail->run = (uint32_t)column_number(trail->columns, COLUMN_RUN, 0);
        hit = --trail->run != 0;
    } else if (!hit) {
        column_number(trail->columns, COLUMN_RUN, trail->run + 1);
        trail->run = 0;
    } else {
        trail->run++;
    }
    return trail->in_run = hit;
}

static uint32_t code_surprise(struct trail *trail, const struct guesses *guesses, uint32_t step,
                              uint64_t value)
{
    struct columns *columns = trail->columns;
    unsigned rank = rank_of(guesses, step);
    unsigned choice = column_byte(columns, COLUMN_CHOICE,
                                  rank < guesses->count ? STEP_KINDS + rank : step >> KIND_SHIFT);
    uint32_t operand = 0;

    if (choice >= STEP_KINDS) {
        columns->failed |= choice - STEP_KINDS >= guesses->count;
        return columns->failed ? 0 : guesses->steps[choice - STEP_KINDS];
    }
    if (choice <= STEP_SKIP)
        return step_make(choice, 0, 0);
    if (choice == STEP_RELATIVE || choice == STEP_SPAN)
        operand = (uint32_t)column_noisy(columns, COLUMN_SIZE, step_operand(step)) % PLACE_UNKNOWN;
    else if (choice == STEP_PLACE)
        operand = place_code(trail->places, columns, PLACE_CALLER, value);
    return step_make(choice, operand, column_byte(columns, COLUMN_GAP, step & GAP_MAX) & GAP_MAX);
}

/* The looser contexts are asked, and taught, only where the most exact one fails. */
static uint32_t code_step(struct trail *trail, uint32_t step, uint64_t value)
{
    uint32_t hashes[CONTEXTS];
    struct guesses guesses;
    unsigned asked = 0;

    for (guesses.count = 0; !guesses.count && asked < CONTEXTS; asked++)
        recall(trail, hashes[asked] = context(trail, asked), &guesses);
    if (guesses.count && code_hit(trail, step == guesses.steps[0])) {
        step = guesses.steps[0];
    } else {
        for (; asked < CONTEXTS; asked++)
            recall(trail, hashes[asked] = context(trail, asked), &guesses);
        step = code_surprise(trail, &guesses, step, value);
    }
    while (asked--)
        remember(trail, hashes[asked], step);
    return trail->previous = step;
}

void trail_finish(struct trail *trail)
{
    if (trail->in_run && !columns_decoding(trail->columns))
        column_byte(trail->columns, COLUMN_RUN, 0);
}

bool trail_code(struct trail *trail, bool more, uint32_t *position, uint64_t *value)
{
    bool decoding = columns_decoding(trail->columns);
    uint32_t step;

    for (;; trail->next += GAP_MAX) {
        step = code_step(trail, more && !decoding ? describe(trail, *position, *value) : 0, *value);
        trail->columns->failed |= trail->next > UINT16_MAX;
        if (step >> KIND_SHIFT != STEP_SKIP || trail->columns->failed)
            break;
    }
    if (step >> KIND_SHIFT == STEP_END || trail->columns->failed) {
        trail_finish(trail);
        return false;
    }
    *position =
        trail->next + (step >> KIND_SHIFT == STEP_SPAN ? step_operand(step) : step & GAP_MAX);
    trail->next = *position + 1;
    if (step >> KIND_SHIFT == STEP_SPAN)
        *value = 0;
    else if (step >> KIND_SHIFT == STEP_PLACE)
        *value = place_address(trail->places, step_operand(step));
    else if (step >> KIND_SHIFT == STEP_RELATIVE)
        *value = relative_base(trail, *position) + (uint64_t)step_operand(step) * 4;
    else
        *value = trail->ip;
    return true;
}
