#include "shared/stream/pointer_predictor.h"

#include "shared/stream/small_hash.h"

/* A step is, from its top bits down: a kind, an operand of ADDRESS_ID_BITS, and the gap, which is
 * how many positions lie between the last pointer and this one. */
enum step_kind {
    STEP_END,
    STEP_SKIP,     /* No pointer for this many times GAP_LIMIT positions. */
    STEP_IP,       /* The sample's own address. */
    STEP_RELATIVE, /* Into the stack: the distance above relative_base(), in units of 4 bytes. */
    STEP_ADDRESS,  /* Any other pointer: its address id. */
    STEP_SPAN,     /* No pointer: this many further positions are as in the previous stack. */
    STEP_NEW_PAGE, /* What the encoder calls an address without an id, which no guess can equal. */
};

enum {
    GAP_LIMIT = 1 << PREDICTOR_GAP_BITS,
    KIND_SHIFT = PREDICTOR_GAP_BITS + ADDRESS_ID_BITS,
    /* The low bits of a tag say how often its step has been right of late. */
    TRUST_MAX = 3,
    FAILURES_MAX = 3, /* More failed guesses than this share a probability. */
};

/* The guesses that have failed for one step. */
struct failures {
    uint32_t steps[PREDICTOR_CONTEXTS * PREDICTOR_WAYS];
    unsigned count;
};

/* For each kind of list: how many levels of context it has, and its enum address_use. */
static const struct list_traits {
    uint8_t contexts, use;
} traits[LIST_KINDS] = {
    [LIST_CHAIN] = {3, ADDRESS_IN_CHAIN},          [LIST_STACK_POINTER] = {3, ADDRESS_OF_STACK},
    [LIST_REGISTERS] = {3, ADDRESS_ON_STACK},      [LIST_STACK] = {3, ADDRESS_ON_STACK},
    [LIST_STACK_TOP] = {1, ADDRESS_OF_STACK},      [LIST_FRAMES] = {2, ADDRESS_ON_STACK},
    [LIST_LEAF_REGISTERS] = {2, ADDRESS_ON_STACK}, [LIST_LEAF_BLOCK] = {2, ADDRESS_BLOCK},
};

static uint32_t step_make(unsigned kind, uint32_t operand, unsigned gap)
{
    return kind << KIND_SHIFT | operand << PREDICTOR_GAP_BITS | gap;
}

static uint32_t step_operand(uint32_t step)
{
    return (step >> PREDICTOR_GAP_BITS) % ADDRESS_ID_NONE;
}

/* What a STEP_RELATIVE at this position counts from: the address of the stack word itself, or for a
 * register a little below SP. In LIST_FRAMES, `sp` is the stack's top and positions count down. */
static uint64_t relative_base(const struct pointer_predictor *predictor, uint32_t position)
{
    if (predictor->kind == LIST_STACK)
        return predictor->sp + (uint32_t)(position * predictor->word_size);
    return predictor->sp - (predictor->kind == LIST_FRAMES ? (position + 1) * predictor->word_size
                                                           : REACH_BELOW_SP);
}

static uint32_t address_step(const struct pointer_predictor *predictor, uint64_t address,
                             unsigned gap)
{
    uint32_t id = address_find_id(predictor->addresses, address);

    return id == ADDRESS_ID_NONE ? step_make(STEP_NEW_PAGE, 0, gap)
                                 : step_make(STEP_ADDRESS, id, gap);
}

static uint32_t step_for(const struct pointer_predictor *predictor, bool more, uint32_t position,
                         uint64_t value)
{
    unsigned gap = more || predictor->kind == LIST_FRAMES ? position - predictor->next : 0;

    if (more && predictor->kind == LIST_STACK && !value)
        return step_make(STEP_SPAN, gap, 0);
    if (gap >= GAP_LIMIT)
        return step_make(STEP_SKIP, gap / GAP_LIMIT, 0);
    if (!more)
        return step_make(STEP_END, 0, gap);
    if (value == predictor->ip)
        return step_make(STEP_IP, 0, gap);

    uint64_t above = value - relative_base(predictor, position);

    if (above < STACK_POINTER_REACH && above % 4 == 0 && predictor->sp)
        return step_make(STEP_RELATIVE, (uint32_t)above / 4, gap);
    return address_step(predictor, value, gap);
}

/* Level 0 is the most exact context, and the others leave parts of it out. From level 0 on:
 *
 *   within a stack            the last step and the stack address; the address; the last step
 *   within a call chain       the last address and the depth; the last address
 *   registers                 the IP to 256 bytes and SP; the IP to 64 bytes; SP
 *   a stack's first word      the same
 *   a chain's start, the SP   the IP to 32 bytes; to 512 bytes; neither
 *   a walked stack's top      the thread
 *   its frames                the last return address and the depth; that address
 *   its leaf                  the same, but with the size of its frame for the depth */
static uint32_t context(const struct pointer_predictor *predictor, unsigned level)
{
    enum pointer_list_kind kind = predictor->kind;
    uint32_t seed = (kind * PREDICTOR_CONTEXTS + level + 1) * 0x5bd1e995U;
    uint32_t last = predictor->previous >> PREDICTOR_GAP_BITS, clue = predictor->clue;
    bool follows_address = last >> ADDRESS_ID_BITS == STEP_ADDRESS;

    if (kind == LIST_FRAMES) {
        seed = small_hash(seed, predictor->last_address);
        seed = follows_address ? seed : small_hash(seed, predictor->previous);
        return level ? seed : small_hash(seed, predictor->depth - predictor->next);
    }
    if (kind >= LIST_STACK_TOP) {
        seed = small_hash(small_hash(seed, clue), predictor->next);
        return level ? seed : small_hash(seed, predictor->depth);
    }

    uint32_t address = (uint32_t)relative_base(predictor, predictor->next);

    if (kind == LIST_STACK && predictor->next)
        return small_hash(small_hash(seed, level == 1 ? 0 : last), level == 2 ? 0 : address);
    if (kind == LIST_CHAIN && follows_address && level < 2)
        return small_hash(small_hash(seed, last), level ? 0 : predictor->next);
    seed = small_hash(seed, predictor->next);
    if (kind == LIST_STACK || kind == LIST_REGISTERS)
        return small_hash(small_hash(seed, level == 1 ? 0 : address),
                          level == 2 ? 0 : clue >> (level ? 6 : 8));
    return small_hash(seed, level == 2 ? 0 : clue >> (level ? 9 : 5));
}

static struct predictor_bucket *bucket_of(const struct pointer_predictor *predictor, uint32_t hash)
{
    return &predictor->table
                ->buckets[hash & ((PREDICTOR_BUCKETS << predictor->addresses->doublings) - 1)];
}

/* A tag has the top bits of the context's hash, a bit that is always set so that it can't match an
 * empty way, and two bits of trust. This returns it with full trust, as find_tag() compares it. */
static uint16_t tag_of(uint32_t hash)
{
    return (uint16_t)(hash >> 16 | (TRUST_MAX + 1) | TRUST_MAX);
}

static bool has_failed(const struct failures *failures, uint32_t step)
{
    for (unsigned i = 0; i < failures->count; i++)
        if (failures->steps[i] == step)
            return true;
    return false;
}

/* Puts a step at the front of its bucket, in place of the one at `way`. */
static void move_to_front(struct predictor_bucket *bucket, unsigned way, uint16_t tag,
                          uint32_t step)
{
    for (; way; way--) {
        bucket->tags[way] = bucket->tags[way - 1];
        bucket->steps[way] = bucket->steps[way - 1];
    }
    bucket->tags[0] = tag;
    bucket->steps[0] = step;
}

/* The first way from `way` on that has the tag, or PREDICTOR_WAYS. Inlined, it would run out of
 * registers. */
static __attribute__((noinline)) unsigned find_tag(const struct predictor_bucket *bucket,
                                                   unsigned way, unsigned tag)
{
    while (way < PREDICTOR_WAYS && (bucket->tags[way] | TRUST_MAX) != tag)
        way++;
    return way;
}

/* Asks of each step that has followed this context whether it is the one. True if one is. */
static bool code_guesses(const struct pointer_predictor *predictor, unsigned level, uint32_t hash,
                         struct failures *failures, uint32_t *step)
{
    struct list_model *model = &predictor->table->models[predictor->kind];
    struct predictor_bucket *bucket = bucket_of(predictor, hash);
    uint16_t tag = tag_of(hash);

    for (unsigned way = find_tag(bucket, 0, tag); way < PREDICTOR_WAYS;
         way = find_tag(bucket, way + 1, tag)) {
        if (has_failed(failures, bucket->steps[way]))
            continue;

        uint32_t guess = bucket->steps[way];
        unsigned trust = bucket->tags[way] & TRUST_MAX;
        unsigned failed = failures->count < FAILURES_MAX ? failures->count : FAILURES_MAX;

        if (code_flag(predictor->coder,
                      &model->is_right[level][failed][trust][predictor->was_surprised],
                      guess == *step)) {
            move_to_front(bucket, way, bucket->tags[way] + (trust < TRUST_MAX), *step = guess);
            return true;
        }
        bucket->tags[way] -= (trust + 1) / 2;
        failures->steps[failures->count++] = guess;
    }
    return false;
}

/* A new return address is mostly in the same function as those that were guessed. */
static uint32_t nearby_address(const struct pointer_predictor *predictor,
                               const struct failures *failures)
{
    for (unsigned i = 0; i < failures->count; i++)
        if (failures->steps[i] >> KIND_SHIFT == STEP_ADDRESS)
            return step_operand(failures->steps[i]);
    return predictor->kind == LIST_LEAF_BLOCK ? predictor->clue : predictor->last_address;
}

/* Codes the gap of a step, whose other fields are in `rest`. A gap follows from the size of some
 * function's frame. So we expect the gap of a failed guess in the same page, or else the last one
 * seen near the same return address: this step's in LIST_FRAMES, and else the previous step's. */
static unsigned code_gap(const struct pointer_predictor *predictor, const struct failures *failures,
                         uint32_t rest, unsigned gap)
{
    struct predictor_table *table = predictor->table;
    struct list_model *model = &table->models[predictor->kind];
    bool is_address = rest >> KIND_SHIFT == STEP_ADDRESS;
    uint32_t key =
        predictor->kind == LIST_FRAMES ? rest : predictor->previous >> PREDICTOR_GAP_BITS;
    /* Neighbours share an entry, since they are mostly of one function. */
    uint8_t *last = &table->last_gaps[small_hash(predictor->kind, key >> (2 * PREDICTOR_GAP_BITS)) %
                                      sizeof table->last_gaps];
    unsigned guess = *last;

    for (unsigned i = failures->count; i-- > 0;)
        if (failures->steps[i] >> (PREDICTOR_GAP_BITS + ADDRESS_OFFSET_BITS) ==
            rest >> (PREDICTOR_GAP_BITS + ADDRESS_OFFSET_BITS))
            guess = failures->steps[i] % GAP_LIMIT;
    if (!code_flag(predictor->coder, &model->has_last_gap[is_address], gap == guess))
        guess = code_symbol(predictor->coder, model->gaps[is_address], PREDICTOR_GAP_BITS, gap);
    return *last = (uint8_t)guess;
}

/* Codes the operand of a STEP_RELATIVE, which counts from `base`. Several frames often save the
 * same pointer into the stack, so it goes as its rank among the recent ones if it can. */
static uint32_t code_target(const struct pointer_predictor *predictor, uint32_t base,
                            uint32_t operand)
{
    struct list_model *model = &predictor->table->models[predictor->kind];
    unsigned rank = 0;

    while (rank < PREDICTOR_TARGETS && predictor->targets[rank] != base + operand * 4)
        rank++;
    rank = code_symbol(predictor->coder, model->targets, 3, rank);
    if (rank < PREDICTOR_TARGETS)
        return (predictor->targets[rank] - base) / 4;
    /* The lowest bit is always 0 with words of 64 bits, so it gets a probability of its own:
     * element 0 of the tree, which code_symbol() doesn't use. */
    return code_flag(predictor->coder, &model->targets[0], operand % 2) +
           2 * (uint32_t)code_number(predictor->coder, &model->distances, operand / 2);
}

static void note_target(struct pointer_predictor *predictor, uint32_t target)
{
    unsigned rank = 0;

    while (rank < PREDICTOR_TARGETS - 1 && predictor->targets[rank] != target)
        rank++;
    for (; rank; rank--)
        predictor->targets[rank] = predictor->targets[rank - 1];
    predictor->targets[0] = target;
}

/* A step that no guess had. */
static uint32_t code_in_full(const struct pointer_predictor *predictor,
                             const struct failures *failures, uint32_t step, uint64_t value)
{
    struct list_model *model = &predictor->table->models[predictor->kind];
    struct coder *coder = predictor->coder;
    unsigned kind = step >> KIND_SHIFT == STEP_NEW_PAGE ? STEP_ADDRESS : step >> KIND_SHIFT,
             gap = 0;
    uint32_t operand = 0;

    kind = code_symbol(coder, model->kinds[failures->count > 0], 3, kind);
    coder->failed |= kind >= STEP_NEW_PAGE;
    if (kind == STEP_ADDRESS)
        operand = code_address_id(predictor->addresses, coder, traits[predictor->kind].use,
                                  nearby_address(predictor, failures), value);
    if (kind == STEP_SKIP || kind == STEP_SPAN)
        operand = (uint32_t)code_number(coder, &model->lengths, step_operand(step));
    else
        gap = code_gap(predictor, failures, step_make(kind, operand, 0), step % GAP_LIMIT);
    if (kind == STEP_RELATIVE)
        operand = code_target(predictor, (uint32_t)relative_base(predictor, predictor->next + gap),
                              step_operand(step));
    return step_make(kind, operand % ADDRESS_ID_NONE, gap);
}

/* Tries the guesses of each level in turn. The levels that lacked the step learn it only after a
 * surprise. So what a less exact context predicts well takes no more room in the table. */
static uint32_t code_step(struct pointer_predictor *predictor, uint32_t step, uint64_t value)
{
    unsigned levels = traits[predictor->kind].contexts, level = 0;
    uint32_t hashes[PREDICTOR_CONTEXTS];
    struct failures failures;

    failures.count = 0;
    while (level < levels &&
           !code_guesses(predictor, level, hashes[level] = context(predictor, level), &failures,
                         &step))
        level++;
    if (level == levels)
        step = code_in_full(predictor, &failures, step, value);
    predictor->was_surprised = failures.count || level == levels;
    predictor->table->surprises += predictor->was_surprised;
    while (predictor->was_surprised && level--)
        move_to_front(bucket_of(predictor, hashes[level]), PREDICTOR_WAYS - 1,
                      tag_of(hashes[level]) - TRUST_MAX, step);
    return predictor->previous = step;
}

bool predictor_code(struct pointer_predictor *predictor, bool more, uint32_t *position,
                    uint64_t *value)
{
    struct coder *coder = predictor->coder;
    uint32_t step;

    for (;; predictor->next += step_operand(step) * GAP_LIMIT) {
        step = coder_is_decoding(coder) ? 0 : step_for(predictor, more, *position, *value);
        step = code_step(predictor, step, *value);
        coder->failed |= predictor->next > UINT16_MAX || step == step_make(STEP_SKIP, 0, 0);
        if (coder->failed)
            return false;
        if (step >> KIND_SHIFT != STEP_SKIP)
            break;
    }

    unsigned kind = step >> KIND_SHIFT;

    *position = predictor->next + (kind == STEP_SPAN ? step_operand(step) : step % GAP_LIMIT);
    predictor->next = *position + 1;
    if (kind == STEP_ADDRESS) {
        predictor->last_address = step_operand(step);
        *value = code_address(predictor->addresses, coder, step_operand(step), *value);
    } else if (kind == STEP_RELATIVE) {
        *value = relative_base(predictor, *position) + (uint64_t)step_operand(step) * 4;
        note_target(predictor, (uint32_t)*value);
    } else {
        *value = kind == STEP_IP ? predictor->ip : 0;
    }
    return kind != STEP_END;
}

uint32_t predictor_code_single(struct pointer_predictor *predictor, uint64_t address)
{
    uint32_t step = coder_is_decoding(predictor->coder) ? 0 : address_step(predictor, address, 0);

    if (predictor->kind == LIST_LEAF_BLOCK)
        step &= ~(((1U << ADDRESS_BLOCK_BITS) - 1) << PREDICTOR_GAP_BITS);
    return step_operand(code_step(predictor, step, address));
}
