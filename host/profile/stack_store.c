#include "host/profile/stack_store.h"

#include <sys/param.h>

#include "host/base/memory.h"
#include "host/profile/function_cache.h"

struct interned_frame {
    struct frame frame; /* First, so that a pointer to it is also one to this struct. */
    /* The key is the offset in the file, or the address in the kernel. A frame that stands for a
     * whole function has `span` keys from this one on; any other has a span of 0. */
    uint64_t key, span;
    const struct stack *leaf_only; /* The stack of this frame alone, once it was asked for. */
    const struct stack
        *latest;     /* The last other one that it was the leaf of, and often the next. */
    unsigned number; /* Counts from 1, for numbered_frame(). */
    unsigned inlined_count;
    const struct frame *inlined; /* Innermost first. */
};

/* There is one for each object and kind of frame, so that a key needs no further comparison. */
struct frame_index {
    struct table by_key;
    struct table by_block; /* A whole function's frame, under each block of keys that was hit. */
    struct function_cache functions; /* Of what `by_block` has answered. */
};

enum {
    FRAMES_IN_CHUNK = 256,
    BLOCK_BITS = 8,
    BLOCK_MASK = (1 << BLOCK_BITS) - 1,
    SMALL_FUNCTION_SIZE = 16 << BLOCK_BITS,
    TRANSIENT_FRAMES = 4 * UNWIND_DEPTH_MAX, /* A ring that holds more than one sample's. */
};

struct stack_store {
    struct unwinder *unwinder;
    struct stack_style style;
    struct arena arena;
    VEC(struct frame_index) indexes;
    VEC(struct interned_frame *) chunks; /* Of the interned frames. */
    struct table tasks;
    unsigned frame_count, interned_count;
    struct interned_frame *transient_frames;
    size_t transient_count;

    /* Only what interns stacks uses the rest, and the frames' `leaf_only` and `latest`. */
    struct arena stack_arena;
    struct table stacks;
    unsigned stack_count;
    struct buffer transient_stack;
    VEC(const struct frame *) frames;   /* Of the stack being looked up. */
    VEC(struct interned_frame *) chain; /* Of the stack being adopted. */
};

const struct frame *frame_from_interned(const struct interned_frame *interned)
{
    return &interned->frame;
}

struct stack_store *stack_store_create(struct unwinder *unwinder, struct stack_style style)
{
    struct stack_store *store = memory_alloc(1, sizeof *store);

    store->unwinder = unwinder;
    store->style = style;
    /* A transient frame is a copy of its function's frame with the exact address. */
    store->style.by_function = (style.by_function || style.transient) && !style.inlines;
    if (style.transient)
        store->transient_frames = memory_alloc(TRANSIENT_FRAMES, sizeof *store->transient_frames);
    return store;
}

void stack_store_destroy(struct stack_store *store)
{
    if (!store)
        return;
    vec_each(index, &store->indexes) {
        table_deinit(&index->by_key);
        table_deinit(&index->by_block);
        function_cache_deinit(&index->functions);
    }
    vec_deinit(&store->chunks);
    arena_deinit(&store->stack_arena);
    vec_deinit(&store->indexes);
    table_deinit(&store->stacks);
    table_deinit(&store->tasks);
    free(store->transient_frames);
    vec_deinit(&store->transient_stack);
    vec_deinit(&store->frames);
    vec_deinit(&store->chain);
    arena_deinit(&store->arena);
    free(store);
}

static bool same_task(const void *value, const void *wanted)
{
    const struct task *a = value, *b = wanted;

    return a->pid == b->pid && a->tid == b->tid && a->comm == b->comm;
}

static uint64_t hash_task(const struct task *task)
{
    return hash_mix((uintptr_t)task->comm, (uint64_t)task->pid << 32 | (uint32_t)task->tid);
}

static inline struct task *intern_task(struct stack_store *store, const struct task *wanted)
{
    struct task *task = table_find(&store->tasks, hash_task(wanted), same_task, wanted);

    if (!task) {
        task = arena_copy(&store->arena, wanted, sizeof *wanted);
        task->id = (unsigned)store->tasks.count;
        table_add(&store->tasks, hash_task(task), task);
    }
    return task;
}

const struct task *stack_store_task(struct stack_store *store, int32_t pid, int32_t tid,
                                    const char *comm)
{
    struct task *task = intern_task(store, &(struct task){.pid = pid, .tid = tid, .comm = comm});

    if (!task->command)
        task->command = intern_task(store, &(struct task){.pid = -1, .tid = -1, .comm = comm});
    return task;
}

void stack_store_name_task(struct stack_store *store, const struct thread *before, const char *comm)
{
    struct task wanted = {.pid = before->pid, .tid = before->tid, .comm = before->comm};
    struct task *task = table_find(&store->tasks, hash_task(&wanted), same_task, &wanted);

    if (task)
        task->comm = ((struct task *)task->command)->comm = comm;
}

static uint64_t instruction_of(const struct frame *frame)
{
    return frame->address - frame->is_return;
}

static void add_inlined_frames(struct stack_store *store, struct interned_frame *interned)
{
    const struct source_position *positions;
    size_t count = object_source_positions(interned->frame.object, instruction_of(&interned->frame),
                                           &positions);

    if (count < 2)
        return;

    struct frame *frames = arena_alloc(&store->arena, (count - 1) * sizeof *frames);

    interned->inlined = frames;
    for (; interned->inlined_count < count - 1 && positions->inlined;
         interned->inlined_count++, frames++) {
        *frames = interned->frame;
        frames->id = store->frame_count++;
        frames->symbol = positions++->inlined;
    }
}

/* A return address that no call has pushed, at the start of a function: the kernel's exit code, a
 * signal trampoline or a fiber's root. */
static bool is_trampoline(const struct stack_store *store, const struct frame *frame)
{
    const struct symbol *symbol = object_symbol(frame->object, frame->address);

    if (!symbol || symbol->start != frame->address)
        return false;
    if (!frame->kernel)
        return unwind_is_trampoline(store->unwinder, frame->object, frame->address);
    return strstr(symbol->name, "ret_f") || strstr(symbol->name, "ret_to_") ||
           strstr(symbol->name, "_return");
}

static void name_frame(const struct stack_store *store, struct frame *frame)
{
    if (frame->is_return && is_trampoline(store, frame))
        frame->is_return = false;
    frame->symbol = object_symbol(frame->object, instruction_of(frame));
    if (!frame->symbol && !frame->kernel)
        frame->symbol =
            unwind_find_function(store->unwinder, frame->object, frame->address, frame->is_return);
}

static inline size_t index_number(const struct object *object, bool kernel, bool is_return)
{
    return (object ? (size_t)object->id + 1 : 0) * 4 + (kernel ? 2 : 0) + is_return;
}

static inline struct frame_index *index_of(struct stack_store *store, const struct object *object,
                                           bool kernel, bool is_return)
{
    size_t index = index_number(object, kernel, is_return);

    if (index >= store->indexes.count)
        vec_resize(&store->indexes, index + 1);
    return &store->indexes.items[index];
}

/* The list of chunks is short enough to stay in the CPU's cache, which one of frames isn't. */
static inline struct interned_frame *numbered_frame(const struct stack_store *store,
                                                    unsigned number)
{
    return &store->chunks.items[number / FRAMES_IN_CHUNK][number % FRAMES_IN_CHUNK];
}

static struct interned_frame *new_frame(struct stack_store *store)
{
    unsigned number = ++store->interned_count;

    if (number / FRAMES_IN_CHUNK == store->chunks.count)
        vec_push(&store->chunks,
                 arena_alloc(&store->arena, FRAMES_IN_CHUNK * sizeof(struct interned_frame)));
    numbered_frame(store, number)->number = number;
    return numbered_frame(store, number);
}

static struct interned_frame *intern_frame(struct stack_store *store, struct frame_index *index,
                                           const struct frame *frame, uint64_t key)
{
    struct interned_frame *interned = table_get(&index->by_key, key);

    if (interned)
        return interned;
    interned = new_frame(store);
    interned->frame = *frame;
    interned->frame.id = store->frame_count++;
    interned->key = key;
    if (store->style.inlines && frame->object)
        add_inlined_frames(store, interned);
    table_add(&index->by_key, key, interned);
    return interned;
}

/* Whether all of a function's addresses have its name. */
static bool has_no_nested_symbol(const struct symbol *symbol)
{
    if (!symbol->size)
        return false;

    const struct symbol *before =
        object_symbol_before(symbol->object, symbol->start + symbol->size - 1);

    return !before || before->start <= symbol->start;
}

/* A large function gets its other blocks only as they are hit. */
static void index_blocks(struct frame_index *index, struct interned_frame *function, uint64_t hit)
{
    bool is_small = function->span <= SMALL_FUNCTION_SIZE;
    uint64_t last = (is_small ? function->key + function->span - 1 : hit) >> BLOCK_BITS;

    for (uint64_t block = (is_small ? function->key : hit) >> BLOCK_BITS; block <= last; block++)
        table_add(&index->by_block, block, function);
}

static struct interned_frame *intern_function(struct stack_store *store, struct frame_index *index,
                                              const struct frame *frame, uint64_t key)
{
    uint64_t offset_in_function = instruction_of(frame) - frame->symbol->start;
    struct interned_frame *interned = table_get(&index->by_key, key - offset_in_function);
    struct frame start = *frame;

    if (offset_in_function >= frame->symbol->size ||
        (interned ? !interned->span || interned->frame.symbol != frame->symbol
                  : !has_no_nested_symbol(frame->symbol)))
        return intern_frame(store, index, frame, key);
    if (interned) {
        table_add(&index->by_block, key >> BLOCK_BITS, interned);
        return interned;
    }
    start.address -= offset_in_function;
    start.offset -= offset_in_function;
    interned = intern_frame(store, index, &start, key - offset_in_function);
    interned->span = frame->symbol->size;
    index_blocks(index, interned, key);
    return interned;
}

static __attribute__((noinline)) struct interned_frame *
name_and_intern(struct stack_store *store, struct frame_index *index, struct frame frame,
                const struct mapping *mapping, uint64_t key)
{
    bool is_return = frame.is_return;

    if (frame.object) {
        frame.address = object_address(frame.object, &mapping->placement, frame.address);
        name_frame(store, &frame);
    }
    if (store->style.by_function && frame.symbol && frame.is_return == is_return)
        return intern_function(store, index, &frame, key);
    return intern_frame(store, index, &frame, key);
}

static bool spans_key(const void *value, const void *key)
{
    const struct interned_frame *interned = value;

    return *(const uint64_t *)key - interned->key < interned->span;
}

struct key_range {
    uint64_t first, last;
};

static bool overlaps_keys(const void *value, const void *wanted)
{
    const struct interned_frame *interned = value;
    const struct key_range *range = wanted;

    return spans_key(interned, &range->first) ||
           interned->key - range->first <= range->last - range->first;
}

/* Caches a function's part of the block of `key`. Where functions overlap, the one that came first
 * has the keys, so a later one stays out. */
static void cache_function(struct frame_index *index, const struct interned_frame *function,
                           uint64_t key)
{
    uint64_t before = key - function->key, after = function->span - 1 - before;
    struct key_range range = {key - MIN(before, key & BLOCK_MASK),
                              key + MIN(after, ~key & BLOCK_MASK)};

    if (function->number <= FUNCTION_NUMBER_MAX &&
        function_cache_has_room(&index->functions, key) &&
        table_find(&index->by_block, key >> BLOCK_BITS, overlaps_keys, &range) == function)
        function_cache_add(&index->functions, range.first, range.last, function->number);
}

/* The start of the ring is still in the CPU's cache. */
void stack_store_begin_sample(struct stack_store *store)
{
    store->transient_count = 0;
}

static struct interned_frame *transient_frame(struct stack_store *store, const struct frame *frame,
                                              uint64_t shift)
{
    struct interned_frame *interned =
        &store->transient_frames[store->transient_count++ % TRANSIENT_FRAMES];

    interned->frame = *frame;
    interned->frame.address += shift;
    interned->frame.offset += shift;
    return interned;
}

static inline uint64_t offset_of(const struct mapping *mapping, uint64_t ip)
{
    return mapping && mapping->object && mapping->object->kind != OBJECT_ANONYMOUS
               ? ip - mapping->placement.start + mapping->placement.offset
               : ip;
}

/* The kernel's symbols go by where a module lies, not by its file. */
static inline uint64_t key_of(const struct mapping *mapping, uint64_t ip, bool kernel)
{
    return kernel ? ip : offset_of(mapping, ip);
}

static inline struct interned_frame *frame_at_key(struct stack_store *store,
                                                  struct interned_frame *interned, uint64_t key)
{
    return store->style.transient && interned->span
               ? transient_frame(store, &interned->frame, key - interned->key)
               : interned;
}

static __attribute__((noinline)) struct interned_frame *
find_uncached_frame(struct stack_store *store, const struct mapping *mapping, uint64_t ip,
                    bool kernel, bool is_return)
{
    uint64_t key = key_of(mapping, ip, kernel);
    struct frame unnamed = {.kernel = kernel,
                            .is_return = is_return,
                            .object = mapping ? mapping->object : NULL,
                            .address = ip,
                            .offset = offset_of(mapping, ip)};

    if (store->style.transient && !unnamed.object)
        return transient_frame(store, &unnamed, 0);

    struct frame_index *index = index_of(store, unnamed.object, kernel, is_return);
    struct interned_frame *interned =
        table_find(&index->by_block, key >> BLOCK_BITS, spans_key, &key);

    if (interned)
        cache_function(index, interned, key);
    else if (!(interned = table_get(&index->by_key, key)))
        interned = name_and_intern(store, index, unnamed, mapping, key);
    return frame_at_key(store, interned, key);
}

struct interned_frame *stack_store_frame(struct stack_store *store, const struct mapping *mapping,
                                         uint64_t ip, bool kernel, bool is_return)
{
    size_t number = index_number(mapping ? mapping->object : NULL, kernel, is_return);

    if (number < store->indexes.count) {
        const struct frame_index *index = &store->indexes.items[number];
        uint64_t key = key_of(mapping, ip, kernel);
        unsigned function = function_cache_find(&index->functions, key);
        struct interned_frame *exact;

        if (function)
            return frame_at_key(store, numbered_frame(store, function), key);
        if (!index->by_block.count && (exact = table_get(&index->by_key, key)))
            return exact;
    }
    return find_uncached_frame(store, mapping, ip, kernel, is_return);
}

struct interned_frame *stack_store_jit_frame(struct stack_store *store, const struct symbol *symbol,
                                             uint64_t ip, bool is_return)
{
    const struct frame frame = {.is_return = is_return,
                                .object = symbol->object,
                                .symbol = symbol,
                                .address = ip,
                                .offset = ip};

    return intern_frame(store, index_of(store, symbol->object, false, is_return), &frame,
                        hash_mix(hash_mix(1, symbol->id), ip));
}

/* Returns the granule that it has asked for, or NULL. */
static inline const struct granule *prefetch_key(const struct stack_store *store, size_t number,
                                                 uint64_t key)
{
    if (number >= store->indexes.count)
        return NULL;

    const struct frame_index *index = &store->indexes.items[number];
    const struct granule *granule = function_cache_granule(&index->functions, key);

    if (granule)
        __builtin_prefetch(granule);
    else if (index->by_key.capacity)
        __builtin_prefetch(&index->by_key.slots[table_home(&index->by_key, key)]);
    return granule;
}

void stack_store_prefetch(const struct stack_store *store, const struct mapping *mapping,
                          uint64_t ip, bool kernel, bool is_return)
{
    prefetch_key(store, index_number(mapping->object, kernel, is_return),
                 key_of(mapping, ip, kernel));
}

/* An address's granule is one cache miss, and its frame another. Taken a step at a time, the misses
 * of many addresses overlap. */
void stack_store_find_leaves(const struct stack_store *store, struct leaf_lookup *lookups,
                             size_t count)
{
    const struct granule *granules[LEAVES_AT_ONCE];

    for (size_t i = 0; i < count; i++) {
        struct leaf_lookup *lookup = &lookups[i];

        granules[i] = NULL;
        if (!lookup->mapping)
            continue;
        lookup->key = key_of(lookup->mapping, lookup->ip, lookup->kernel);
        granules[i] = prefetch_key(
            store, index_number(lookup->mapping->object, lookup->kernel, false), lookup->key);
    }
    for (size_t i = 0; i < count; i++) {
        unsigned number = granules[i] ? granule_function(*granules[i], lookups[i].key) : 0;
        struct interned_frame *function = number ? numbered_frame(store, number) : NULL;

        lookups[i].function = function;
        /* Only a transient frame is a copy. The others are just pointed to. */
        if (function && store->style.transient) {
            __builtin_prefetch(function);
            __builtin_prefetch(&function->span);
        }
    }
}

struct interned_frame *stack_store_found_leaf(struct stack_store *store,
                                              const struct leaf_lookup *lookup)
{
    return frame_at_key(store, lookup->function, lookup->key);
}

void stack_store_name_missing(struct stack_store *store)
{
    vec_each(index, &store->indexes) {
        table_each(slot, &index->by_key) {
            struct frame *frame = slot->value;

            if (!frame->object || !(frame->kernel || frame->object->kind == OBJECT_VDSO))
                break;
            if (!frame->symbol)
                name_frame(store, frame);
        }
    }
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

    struct stack *stack = store->style.transient ? buffer_extend(&store->transient_stack, size)
                                                 : arena_alloc(&store->stack_arena, size);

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
    if (!store->style.inlines)
        return (struct wanted_stack){&leaf->frame, (const struct frame *const *)chain, length, end};
    store->frames.count = 0;
    for (size_t i = 0; i < length; i++) {
        for (unsigned call = 0; call < chain[i]->inlined_count; call++)
            vec_push(&store->frames, &chain[i]->inlined[call]);
        vec_push(&store->frames, &chain[i]->frame);
    }
    return (struct wanted_stack){&leaf->frame, store->frames.items, store->frames.count, end};
}

const struct stack *stack_store_leaf_only(struct stack_store *store, struct interned_frame *leaf)
{
    if (store->style.transient || !leaf->leaf_only) {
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

    if (store->style.transient)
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

static struct interned_frame *adopt_frame(struct stack_store *store, const struct frame *frame)
{
    return intern_frame(store, index_of(store, frame->object, frame->kernel, frame->is_return),
                        frame, ((const struct interned_frame *)frame)->key);
}

const struct stack *stack_store_adopt(struct stack_store *store, const struct stack *stack)
{
    store->chain.count = 0;
    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        if (!frame->symbol || !frame->symbol->inlined)
            vec_push(&store->chain, adopt_frame(store, frame));
    }
    return stack_store_stack(store, adopt_frame(store, stack->leaf), store->chain.items,
                             store->chain.count, stack->end);
}

void stack_store_move(struct stack_store *store, const struct task **task,
                      const struct stack **stack)
{
    *task = stack_store_task(store, (*task)->pid, (*task)->tid, (*task)->comm);
    *stack = stack_store_adopt(store, *stack);
}
