#include <inttypes.h>
#include <stdio.h>

#include "host/base/memory.h"
#include "host/profile/stack_store.h"

struct site {
    struct frame frame; /* First, so that a real function's frame leads back to its site. */
    uint64_t key, span; /* It is the site of `span` keys from this one on, if it is a function's. */
    const struct stack *lone;
    unsigned inlined_count;
    const struct frame *inlined; /* Innermost first. */
};

/* Of one object and kind of frame, so that keys are exact. */
struct site_index {
    struct table by_key;
    struct table by_block; /* A function's site, under each block of keys that was hit. */
};

enum {
    BLOCK_BITS = 8,
    PASSING_SITES = 4 * UNWIND_DEPTH_MAX, /* A ring that holds more than one sample's. */
};

struct stack_store {
    struct unwinder *unwinder;
    struct stack_style style;
    struct arena arena;
    VEC(struct site_index) sites;
    struct table stacks, tasks;
    unsigned frame_count, stack_count;
    struct site *passing_sites;
    size_t passed;
    struct buffer passing_stack;
    VEC(const struct frame *) frames; /* Of the stack being looked up. */
    VEC(struct site *) chain;         /* Of the stack being adopted. */
};

const char *frame_name(const struct frame *frame, char spare[static 24])
{
    if (frame->symbol)
        return frame->symbol->name;
    snprintf(spare, 24, "0x%016" PRIx64, frame->address);
    return spare;
}

const char *frame_object_name(const struct frame *frame)
{
    return frame->object ? frame->object->name : "[unknown]";
}

const struct frame *site_frame(const struct site *site)
{
    return &site->frame;
}

struct stack_store *stack_store_create(struct unwinder *unwinder, struct stack_style style)
{
    struct stack_store *store = memory_alloc(1, sizeof *store);

    store->unwinder = unwinder;
    store->style = style;
    /* A passing frame is its function's, moved to the address. */
    store->style.by_function = (style.by_function || style.passing) && !style.inlines;
    if (style.passing)
        store->passing_sites = memory_alloc(PASSING_SITES, sizeof *store->passing_sites);
    return store;
}

void stack_store_destroy(struct stack_store *store)
{
    if (!store)
        return;
    vec_each(index, &store->sites) {
        table_deinit(&index->by_key);
        table_deinit(&index->by_block);
    }
    vec_deinit(&store->sites);
    table_deinit(&store->stacks);
    table_deinit(&store->tasks);
    free(store->passing_sites);
    vec_deinit(&store->passing_stack);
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

static void add_inlined_frames(struct stack_store *store, struct site *site)
{
    const struct source_position *places;
    size_t count =
        object_source_positions(site->frame.object, instruction_of(&site->frame), &places);

    if (count < 2)
        return;

    struct frame *frames = arena_alloc(&store->arena, (count - 1) * sizeof *frames);

    site->inlined = frames;
    for (; site->inlined_count < count - 1 && places->inlined; site->inlined_count++, frames++) {
        *frames = site->frame;
        frames->id = store->frame_count++;
        frames->symbol = places++->inlined;
    }
}

/* A return address that was set by hand, to the start of a function: the kernel's exit code, a
 * signal trampoline or a fiber's root. */
static bool is_planted(const struct stack_store *store, const struct frame *frame)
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
    if (frame->is_return && is_planted(store, frame))
        frame->is_return = false;
    frame->symbol = object_symbol(frame->object, instruction_of(frame));
    if (!frame->symbol && !frame->kernel)
        frame->symbol = unwind_find_function(store->unwinder, frame->object, instruction_of(frame));
}

static inline struct site_index *sites_of(struct stack_store *store, const struct object *object,
                                          bool kernel, bool is_return)
{
    size_t index = (object ? (size_t)object->id + 1 : 0) * 4 + (kernel ? 2 : 0) + is_return;

    if (index >= store->sites.count)
        vec_resize(&store->sites, index + 1);
    return &store->sites.items[index];
}

static struct site *intern_site(struct stack_store *store, struct site_index *index,
                                const struct frame *frame, uint64_t key)
{
    struct site *site = table_get(&index->by_key, key);

    if (site)
        return site;
    site = arena_new(&store->arena, struct site);
    site->frame = *frame;
    site->frame.id = store->frame_count++;
    site->key = key;
    if (store->style.inlines && frame->object)
        add_inlined_frames(store, site);
    table_add(&index->by_key, key, site);
    return site;
}

/* Whether all of a function's addresses have its name. A JIT's functions overlay each other. */
static bool is_undivided(const struct symbol *symbol)
{
    const struct symbol *before, *after;

    if (symbol->object->kind == OBJECT_ANONYMOUS || !symbol->size)
        return false;
    object_neighbours(symbol->object, symbol->start + symbol->size - 1, &before, &after);
    return !before || before->start <= symbol->start;
}

static struct site *function_site(struct stack_store *store, struct site_index *index,
                                  const struct frame *frame, uint64_t key)
{
    uint64_t inside = instruction_of(frame) - frame->symbol->start;
    struct site *site = table_get(&index->by_key, key - inside);
    struct frame start = *frame;

    if (inside >= frame->symbol->size ||
        (site ? !site->span || site->frame.symbol != frame->symbol : !is_undivided(frame->symbol)))
        return intern_site(store, index, frame, key);
    start.address -= inside;
    start.offset -= inside;
    site = intern_site(store, index, &start, key - inside);
    site->span = frame->symbol->size;
    table_add(&index->by_block, key >> BLOCK_BITS, site);
    return site;
}

static __attribute__((noinline)) struct site *add_site(struct stack_store *store,
                                                       struct site_index *index, struct frame frame,
                                                       const struct mapping *mapping, uint64_t key)
{
    bool is_return = frame.is_return;

    if (frame.object) {
        frame.address = object_address(frame.object, &mapping->placement, frame.address);
        name_frame(store, &frame);
    }
    if (store->style.by_function && frame.symbol && frame.is_return == is_return)
        return function_site(store, index, &frame, key);
    return intern_site(store, index, &frame, key);
}

static bool spans(const void *value, const void *key)
{
    const struct site *site = value;

    return *(const uint64_t *)key - site->key < site->span;
}

static struct site *pass(struct stack_store *store, const struct frame *frame, uint64_t shift)
{
    struct site *site = &store->passing_sites[store->passed++ % PASSING_SITES];

    site->frame = *frame;
    site->frame.address += shift;
    site->frame.offset += shift;
    return site;
}

struct site *stack_store_site(struct stack_store *store, const struct mapping *mapping, uint64_t ip,
                              bool kernel, bool is_return)
{
    struct object *object = mapping ? mapping->object : NULL;
    uint64_t offset = object && object->kind != OBJECT_ANONYMOUS
                          ? ip - mapping->placement.start + mapping->placement.offset
                          : ip;
    /* The kernel's symbols go by where a module lies, not by its file. */
    uint64_t key = kernel ? ip : offset;
    struct frame bare = {.kernel = kernel,
                         .is_return = is_return,
                         .object = object,
                         .address = ip,
                         .offset = offset};

    if (store->style.passing && !object)
        return pass(store, &bare, 0);

    struct site_index *index = sites_of(store, object, kernel, is_return);
    struct site *site = table_find(&index->by_block, key >> BLOCK_BITS, spans, &key);

    if (!site && !(site = table_get(&index->by_key, key)))
        site = add_site(store, index, bare, mapping, key);
    return store->style.passing && site->span ? pass(store, &site->frame, key - site->key) : site;
}

void stack_store_warm(struct stack_store *store, const struct mapping *mapping, uint64_t ip,
                      bool the_site)
{
    const struct table *table = &sites_of(store, mapping->object, false, false)->by_block;
    uint64_t block = (ip - mapping->placement.start + mapping->placement.offset) >> BLOCK_BITS;

    if (!table->capacity)
        return;

    const struct table_slot *slot = &table->slots[table_home(table, block)];

    if (!the_site)
        __builtin_prefetch(slot);
    else if (slot->value)
        __builtin_prefetch(&((const struct site *)slot->value)->span);
}

void stack_store_name_again(struct stack_store *store)
{
    vec_each(index, &store->sites) {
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

static bool same_stack(const void *value, const void *wanted)
{
    const struct stack *a = value;
    const struct wanted_stack *b = wanted;

    return a->leaf == b->leaf && a->depth == b->depth && a->end == b->end &&
           memcmp(a->frames, b->frames, b->depth * sizeof(void *)) == 0;
}

static struct stack *add_stack(struct stack_store *store, const struct wanted_stack *wanted)
{
    size_t frames_size = wanted->depth * sizeof(void *);
    size_t size = sizeof(struct stack) + frames_size;

    store->passing_stack.count = 0;

    struct stack *stack = store->style.passing ? buffer_extend(&store->passing_stack, size)
                                               : arena_alloc(&store->arena, size);

    stack->id = store->stack_count++;
    stack->end = wanted->end;
    stack->leaf = wanted->leaf;
    stack->depth = (unsigned)wanted->depth;
    memcpy(stack->frames, wanted->frames, frames_size);
    return stack;
}

static struct wanted_stack describe(struct stack_store *store, const struct site *leaf,
                                    struct site *const *chain, size_t length, enum stack_end end)
{
    /* Without inlined calls the sites are the frames. */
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

const struct stack *stack_store_lone(struct stack_store *store, struct site *leaf)
{
    if (store->style.passing || !leaf->lone) {
        struct wanted_stack wanted = describe(store, leaf, &leaf, 1, STACK_NOT_UNWOUND);

        leaf->lone = add_stack(store, &wanted);
    }
    return leaf->lone;
}

const struct stack *stack_store_stack(struct stack_store *store, const struct site *leaf,
                                      struct site *const *chain, size_t length, enum stack_end end)
{
    if (length == 1 && chain[0] == leaf && end == STACK_NOT_UNWOUND)
        return stack_store_lone(store, chain[0]);

    struct wanted_stack wanted = describe(store, leaf, chain, length, end);
    uint64_t key = hash_mix(end, (uintptr_t)leaf);

    if (store->style.passing)
        return add_stack(store, &wanted);
    for (size_t i = 0; i < length; i++)
        key = hash_mix(key, (uintptr_t)chain[i]);

    struct stack *stack = table_find(&store->stacks, key, same_stack, &wanted);

    if (!stack) {
        stack = add_stack(store, &wanted);
        table_add(&store->stacks, key, stack);
    }
    return stack;
}

static struct site *adopt_site(struct stack_store *store, const struct frame *frame)
{
    return intern_site(store, sites_of(store, frame->object, frame->kernel, frame->is_return),
                       frame, ((const struct site *)frame)->key);
}

const struct stack *stack_store_adopt(struct stack_store *store, const struct stack *stack)
{
    store->chain.count = 0;
    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        if (!frame->symbol || !frame->symbol->inlined)
            vec_push(&store->chain, adopt_site(store, frame));
    }
    return stack_store_stack(store, adopt_site(store, stack->leaf), store->chain.items,
                             store->chain.count, stack->end);
}
