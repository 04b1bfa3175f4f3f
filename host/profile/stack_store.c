#include "host/profile/stack_store.h"

#include "host/base/memory.h"

struct stack_store *stack_store_create(struct unwinder *unwinder, struct stack_style style)
{
    struct stack_store *store = memory_alloc(1, sizeof *store);

    frame_store_init(&store->frames, unwinder, style);
    return store;
}

void stack_store_destroy(struct stack_store *store)
{
    if (!store)
        return;
    frame_store_deinit(&store->frames);
    task_store_deinit(&store->tasks);
    arena_deinit(&store->arena);
    table_deinit(&store->stacks);
    vec_deinit(&store->transient_stack);
    vec_deinit(&store->expanded);
    vec_deinit(&store->chain);
    free(store);
}

struct wanted_stack {
    const struct frame *leaf;
    const struct frame *const *frames;
    size_t depth;
    enum stack_end end;
};

static inline bool same_stack(const void *value, const void *wanted)
{
    const struct stack *a = value;
    const struct wanted_stack *b = wanted;

    if (a->leaf != b->leaf || a->depth != b->depth || a->end != b->end)
        return false;
    /* Most are too short to be worth a call of memcmp(). */
    for (size_t i = 0; i < b->depth; i++)
        if (a->frames[i] != b->frames[i])
            return false;
    return true;
}

static struct stack *add_stack(struct stack_store *store, const struct wanted_stack *wanted)
{
    size_t frames_size = wanted->depth * sizeof(void *);
    size_t size = sizeof(struct stack) + frames_size;

    store->transient_stack.count = 0;

    struct stack *stack = store->frames.style.transient
                              ? buffer_extend(&store->transient_stack, size)
                              : arena_alloc(&store->arena, size);

    stack->id = store->stack_count++;
    stack->end = wanted->end;
    stack->leaf = wanted->leaf;
    stack->depth = (unsigned)wanted->depth;
    memcpy(stack->frames, wanted->frames, frames_size);
    return stack;
}

static inline struct wanted_stack expand_inlined(struct stack_store *store,
                                                 const struct interned_frame *leaf,
                                                 struct interned_frame *const *chain, size_t length,
                                                 enum stack_end end)
{
    /* Without inlined calls, the interned frames are the whole stack. */
    if (!store->frames.style.inlines)
        return (struct wanted_stack){&leaf->frame, (const struct frame *const *)chain, length, end};
    store->expanded.count = 0;
    for (size_t i = 0; i < length; i++) {
        for (unsigned call = 0; call < chain[i]->inlined_count; call++)
            vec_push(&store->expanded, &chain[i]->inlined[call]);
        vec_push(&store->expanded, &chain[i]->frame);
    }
    return (struct wanted_stack){&leaf->frame, store->expanded.items, store->expanded.count, end};
}

const struct stack *stack_store_leaf_only(struct stack_store *store, struct interned_frame *leaf)
{
    if (store->frames.style.transient || !leaf->leaf_only) {
        struct wanted_stack wanted = expand_inlined(store, leaf, &leaf, 1, STACK_NOT_UNWOUND);

        leaf->leaf_only = add_stack(store, &wanted);
    }
    return leaf->leaf_only;
}

static inline bool is_leaf_only(const struct stack_frames *frames)
{
    return frames->length == 1 && frames->chain[0] == frames->leaf &&
           frames->end == STACK_NOT_UNWOUND;
}

static inline uint64_t hash_frames(const struct stack_frames *frames)
{
    uint64_t hash = hash_mix(frames->end, (uintptr_t)frames->leaf);

    for (size_t i = 0; i < frames->length; i++)
        hash = hash_mix(hash, (uintptr_t)frames->chain[i]);
    return hash;
}

static inline const struct stack *intern_stack(struct stack_store *store,
                                               const struct wanted_stack *wanted, uint64_t hash)
{
    struct stack *stack = table_find(&store->stacks, hash, same_stack, wanted);

    if (!stack) {
        stack = add_stack(store, wanted);
        table_add(&store->stacks, hash, stack);
    }
    return stack;
}

const struct stack *stack_store_stack(struct stack_store *store, struct interned_frame *leaf,
                                      struct interned_frame *const *chain, size_t length,
                                      enum stack_end end)
{
    const struct stack_frames frames = {leaf, chain, (unsigned)length, end};

    if (is_leaf_only(&frames))
        return stack_store_leaf_only(store, leaf);

    struct wanted_stack wanted = expand_inlined(store, leaf, chain, length, end);

    if (store->frames.style.transient)
        return add_stack(store, &wanted);
    if (!leaf->latest || !same_stack(leaf->latest, &wanted))
        leaf->latest = intern_stack(store, &wanted, hash_frames(&frames));
    return leaf->latest;
}

/* A stack's slot in the table is one cache miss, and the stack another. Taken a step at a time, the
 * misses of many stacks overlap. */
void stack_store_stacks(struct stack_store *store, const struct stack_frames *frames, size_t count,
                        const struct stack **stacks)
{
    const struct table *table = &store->stacks;
    uint64_t hashes[STACKS_AT_ONCE];
    unsigned lacking[STACKS_AT_ONCE], lacking_count = 0;

    for (unsigned i = 0; i < count; i++) {
        stacks[i] = is_leaf_only(&frames[i]) ? frames[i].leaf->leaf_only : NULL;
        lacking[lacking_count] = i;
        lacking_count += !stacks[i];
    }
    for (unsigned i = 0; i < lacking_count; i++) {
        hashes[i] = hash_frames(&frames[lacking[i]]);
        if (table->capacity)
            __builtin_prefetch(&table->slots[table_home(table, hashes[i])]);
    }
    for (unsigned i = 0; i < lacking_count && table->capacity; i++)
        __builtin_prefetch(table_get(table, hashes[i]));
    for (unsigned i = 0; i < lacking_count; i++) {
        const struct stack_frames *each = &frames[lacking[i]];
        struct wanted_stack wanted =
            expand_inlined(store, each->leaf, each->chain, each->length, each->end);

        stacks[lacking[i]] = is_leaf_only(each) ? stack_store_leaf_only(store, each->leaf)
                                                : intern_stack(store, &wanted, hashes[i]);
    }
}

const struct stack *stack_store_adopt(struct stack_store *store, const struct stack *stack)
{
    store->chain.count = 0;
    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        if (!frame->symbol || !frame->symbol->inlined)
            vec_push(&store->chain, frame_store_adopt(&store->frames, frame));
    }
    return stack_store_stack(store, frame_store_adopt(&store->frames, stack->leaf),
                             store->chain.items, store->chain.count, stack->end);
}

void stack_store_move(struct stack_store *store, const struct task **task,
                      const struct stack **stack)
{
    *task = task_store_intern(&store->tasks, (*task)->pid, (*task)->tid, (*task)->comm);
    *stack = stack_store_adopt(store, *stack);
}
