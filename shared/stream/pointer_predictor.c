#include "shared/stream/pointer_predictor.h"

/* A step is a kind, an operand, and the gap in positions since the last pointer. */
enum step_kind {
    STEP_END,
    STEP_SKIP,     /* No pointer in the next GAP_MAX positions. */
    STEP_IP,       /* The sample's own address. */
    STEP_RELATIVE, /* Into the stack: words above the pointer's own address. */
    STEP_ADDRESS,
    STEP_SPAN, /* No pointer: this many further positions are as in the previous stack. */
    STEP_KINDS,
};

enum {
    GAP_BITS = 7,
    GAP_MAX = (1 << GAP_BITS) - 1,
    KIND_SHIFT = GAP_BITS + ADDRESS_ID_BITS + 1,
    CONTEXTS = 3,
    GUESSES_MAX = CONTEXTS * PREDICTOR_WAYS,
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
    return step >> GAP_BITS & (2 * ADDRESS_ID_NONE - 1);
}

/* What a STEP_RELATIVE at this position counts from. */
static uint64_t relative_base(const struct pointer_predictor *predictor, uint32_t position)
{
    return predictor->sp + (predictor->kind == LIST_STACK
                                ? (int32_t)(position * predictor->word_size)
                                : -(int32_t)REACH_BELOW_SP);
}

static uint32_t step_for(const struct pointer_predictor *predictor, uint32_t position,
                         uint64_t value)
{
    unsigned gap = position - predictor->next;
    uint64_t above = value - relative_base(predictor, position);

    if (predictor->kind == LIST_STACK && !value)
        return step_make(STEP_SPAN, gap, 0);
    if (gap > GAP_MAX)
        return step_make(STEP_SKIP, 0, 0);
    if (value == predictor->ip)
        return step_make(STEP_IP, 0, gap);
    if (predictor->sp && above < STACK_POINTER_REACH && above % 4 == 0)
        return step_make(STEP_RELATIVE, (uint32_t)above / 4, gap);
    return step_make(STEP_ADDRESS, address_id_find(predictor->addresses, value), gap);
}

static uint32_t mix(uint32_t hash, uint32_t word)
{
    hash = (hash ^ word) * 0x9e3779b1U;
    return hash ^ hash >> 15;
}

/* Level 0 is the most exact context, and the others leave parts of it out:
 *
 *   within a stack            the last step and the stack address; the address; the last step
 *   within a call chain       the last address and the depth; the last address
 *   registers, a stack's top  the IP and the stack address; the IP; the stack address
 *   anything else             the IP to 32 bytes; to 512 bytes; neither */
static uint32_t context(const struct pointer_predictor *predictor, unsigned level)
{
    uint32_t seed = mix(0x5bd1e995, predictor->kind * CONTEXTS + level);
    uint32_t ip = (uint32_t)predictor->ip;
    uint32_t last = predictor->previous >> GAP_BITS;
    uint32_t address = (uint32_t)relative_base(predictor, predictor->next);

    if (predictor->kind == LIST_STACK && predictor->next)
        return mix(mix(seed, level == 1 ? 0 : last), level == 2 ? 0 : address);
    if (predictor->kind == LIST_CHAIN && last >> (KIND_SHIFT - GAP_BITS) == STEP_ADDRESS)
        return mix(mix(seed, last), level ? 0 : predictor->next);
    seed = mix(seed, predictor->next);
    if (predictor->kind == LIST_STACK || predictor->kind == LIST_REGISTERS)
        return mix(mix(seed, level == 1 ? 0 : address), level == 2 ? 0 : ip >> (level ? 6 : 8));
    return mix(seed, level == 2 ? 0 : ip >> (level ? 9 : 5));
}

static struct predictor_bucket *bucket_of(const struct pointer_predictor *predictor, uint32_t hash,
                                          uint16_t *tag)
{
    *tag = (uint16_t)(hash >> 16) | 1;
    return &predictor->table->buckets[hash % PREDICTOR_BUCKETS];
}

static unsigned rank_of(const struct guesses *guesses, uint32_t step)
{
    unsigned rank = 0;

    while (rank < guesses->count && guesses->steps[rank] != step)
        rank++;
    return rank;
}

/* Adds the steps that have followed this context to the guesses. */
static void recall(const struct pointer_predictor *predictor, uint32_t hash,
                   struct guesses *guesses)
{
    uint16_t tag;
    const struct predictor_bucket *bucket = bucket_of(predictor, hash, &tag);

    for (unsigned way = 0; way < PREDICTOR_WAYS; way++)
        if (bucket->tags[way] == tag && rank_of(guesses, bucket->steps[way]) == guesses->count)
            guesses->steps[guesses->count++] = bucket->steps[way];
}

/* Moves the step to the front of its bucket. If it is new there, the oldest falls out. */
static void remember(const struct pointer_predictor *predictor, uint32_t hash, uint32_t step)
{
    uint16_t tag;
    struct predictor_bucket *bucket = bucket_of(predictor, hash, &tag);
    uint16_t moving_tag = tag;
    uint32_t moving = step;

    for (unsigned way = 0; way < PREDICTOR_WAYS; way++) {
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

/* Right guesses travel as the length of their run, plus one; 0 runs to the end of the list. */
static bool code_hit(struct pointer_predictor *predictor, bool hit)
{
    if (columns_decoding(predictor->columns)) {
        if (!predictor->in_run)
            predictor->run = (uint32_t)column_number(predictor->columns, COLUMN_RUN, 0);
        hit = --predictor->run != 0;
    } else if (!hit) {
        column_number(predictor->columns, COLUMN_RUN, predictor->run + 1);
        predictor->run = 0;
    } else {
        predictor->run++;
    }
    return predictor->in_run = hit;
}

/* After a wrong guess: the rank of the step among the other guesses, or else the step in full. */
static uint32_t code_miss(struct pointer_predictor *predictor, const struct guesses *guesses,
                          uint32_t step, uint64_t value)
{
    struct columns *columns = predictor->columns;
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
        operand =
            (uint32_t)column_magnitude(columns, COLUMN_SIZE, step_operand(step)) % ADDRESS_ID_NONE;
    else if (choice == STEP_ADDRESS)
        operand = address_code(predictor->addresses, columns, ADDRESS_CALLER, value);
    return step_make(choice, operand, column_byte(columns, COLUMN_GAP, step & GAP_MAX) & GAP_MAX);
}

/* The looser contexts are looked up and updated only where the most exact one fails. */
static uint32_t code_step(struct pointer_predictor *predictor, uint32_t step, uint64_t value)
{
    uint32_t hashes[CONTEXTS];
    struct guesses guesses;
    unsigned asked = 0;

    for (guesses.count = 0; !guesses.count && asked < CONTEXTS; asked++)
        recall(predictor, hashes[asked] = context(predictor, asked), &guesses);
    if (guesses.count && code_hit(predictor, step == guesses.steps[0])) {
        step = guesses.steps[0];
    } else {
        for (; asked < CONTEXTS; asked++)
            recall(predictor, hashes[asked] = context(predictor, asked), &guesses);
        step = code_miss(predictor, &guesses, step, value);
    }
    while (asked--)
        remember(predictor, hashes[asked], step);
    return predictor->previous = step;
}

void predictor_finish(struct pointer_predictor *predictor)
{
    if (predictor->in_run && !columns_decoding(predictor->columns))
        column_byte(predictor->columns, COLUMN_RUN, 0);
}

bool predictor_code(struct pointer_predictor *predictor, bool more, uint32_t *position,
                    uint64_t *value)
{
    bool decoding = columns_decoding(predictor->columns);
    uint32_t step;

    for (;; predictor->next += GAP_MAX) {
        step = code_step(predictor, more && !decoding ? step_for(predictor, *position, *value) : 0,
                         *value);
        predictor->columns->failed |= predictor->next > UINT16_MAX;
        if (step >> KIND_SHIFT != STEP_SKIP || predictor->columns->failed)
            break;
    }
    if (step >> KIND_SHIFT == STEP_END || predictor->columns->failed) {
        predictor_finish(predictor);
        return false;
    }
    *position =
        predictor->next + (step >> KIND_SHIFT == STEP_SPAN ? step_operand(step) : step & GAP_MAX);
    predictor->next = *position + 1;
    if (step >> KIND_SHIFT == STEP_SPAN)
        *value = 0;
    else if (step >> KIND_SHIFT == STEP_ADDRESS)
        *value = address_of_id(predictor->addresses, step_operand(step));
    else if (step >> KIND_SHIFT == STEP_RELATIVE)
        *value = relative_base(predictor, *position) + (uint64_t)step_operand(step) * 4;
    else
        *value = predictor->ip;
    return true;
}
