#include <inttypes.h>
#include <stdio.h>

#include "host/base/memory.h"
#include "host/profile/stack_store.h"

struct site {
    struct frame frame; /* First, so that a real function's frame leads back to its site. */
    uint64_t key;
    const struct stack *lone;
    unsigned inlined_count;
    const struct frame *inlined; /* Innermost first. */
};

struct stack_store {
    struct unwinder *unwinder;
    bool inlines;
    struct arena arena;
    VEC(struct table) sites; /* One for each object and kind of frame, so that keys are exact. */
    struct table stacks, tasks;
    unsigned frame_count, stack_count;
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

struct stack_store *stack_store_create(struct unwinder *unwinder, bool inlines)
{
    struct stack_store *store = memory_alloc(1, sizeof *store);

    store->unwinder = unwinder;
    store->inlines = inlines;
    return store;
}

void stack_store_destroy(struct stack_store *store)
{
    if (!store)
        return;
    vec_each(table, &store->sites)
        table_deinit(table);
    vec_deinit(&store->sites);
    table_deinit(&store->stacks);
    table_deinit(&store->tasks);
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

const struct task *stack_store_task(struct stack_store *store, int32_t pid, int32_t tid,
                                    const char *comm)
{
    struct task wanted = {(unsigned)store->tasks.count, pid, tid, comm};
    uint64_t key = hash_mix((uintptr_t)comm, (uint64_t)pid << 32 | (uint32_t)tid);
    struct task *task = table_find(&store->tasks, key, same_task, &wanted);

    if (!task) {
        task = arena_new(&store->arena, struct task);
        *task = wanted;
        table_add(&store->tasks, key, task);
    }
    return task;
}

static uint64_t instruction_of(const struct frame *frame)
{
    return frame->address - frame->is_return;
}

static void add_inlined_frames(struct stack_store *store, struct site *site)
{
    const struct source_place *places;
    size_t count = object_source(site->frame.object, instruction_of(&site->frame), &places);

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

static void name_frame(const struct stack_store *store, struct frame *frame)
{
    frame->symbol = object_symbol(frame->object, instruction_of(frame));
    if (!frame->symbol && !frame->kernel)
        frame->symbol = unwind_find_function(store->unwinder, frame->object, instruction_of(frame));
}

static inline struct table *sites_of(struct stack_store *store, const struct object *object,
                                     bool kernel, bool is_return)
{
    size_t index = (object ? (size_t)object->id + 1 : 0) * 4 + (kernel ? 2 : 0) + is_return;

    if (index >= store->sites.count)
        vec_resize(&store->sites, index + 1);
    return &store->sites.items[index];
}

static struct site *add_site(struct stack_store *store, const struct frame *frame, uint64_t key)
{
    struct site *site = arena_new(&store->arena, struct site);

    site->frame = *frame;
    site->frame.id = store->frame_count++;
    site->key = key;
    if (store->inlines && frame->object)
        add_inlined_frames(store, site);
    table_add(sites_of(store, frame->object, frame->kernel, frame->is_return), key, site);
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
    struct site *site = table_get(sites_of(store, object, kernel, is_return), key);

    if (site)
        return site;

    struct frame frame = {.kernel = kernel,
                          .is_return = is_return,
                          .object = object,
                          .address = ip,
                          .offset = offset};

    if (object) {
        frame.address = object_address(object, &mapping->placement, ip);
        name_frame(store, &frame);
    }
    return add_site(store, &frame, key);
}

void stack_store_name_again(struct stack_store *store)
{
    vec_each(table, &store->sites) {
        table_each(slot, table) {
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
    struct stack *stack = arena_alloc(&store->arena, sizeof *stack + frames_size);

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
    if (!store->inlines)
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
    if (!leaf->lone) {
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
    uint64_t key = ((const struct site *)frame)->key;
    struct site *site =
        table_get(sites_of(store, frame->object, frame->kernel, frame->is_return), key);

    return site ? site : add_site(store, frame, key);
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
