#include "host/profile/frame_store.h"

#include "host/base/memory.h"

enum { SMALL_FUNCTION_SIZE = 16 << FRAME_BLOCK_BITS };

void frame_store_init(struct frame_store *store, struct unwinder *unwinder,
                      struct stack_style style)
{
    *store = (struct frame_store){.unwinder = unwinder, .style = style};
    /* A transient frame is a copy of its function's frame with the exact address. */
    store->style.by_function = (style.by_function || style.transient) && !style.inlines;
    if (style.transient)
        store->transient_frames = memory_alloc(TRANSIENT_FRAMES, sizeof *store->transient_frames);
}

void frame_store_deinit(struct frame_store *store)
{
    vec_each(index, &store->indexes) {
        table_deinit(&index->by_key);
        table_deinit(&index->by_block);
        function_cache_deinit(&index->functions);
    }
    vec_deinit(&store->chunks);
    vec_deinit(&store->indexes);
    free(store->transient_frames);
    arena_deinit(&store->arena);
}

static uint64_t instruction_of(const struct frame *frame)
{
    return frame->address - frame->is_return;
}

static void add_inlined_frames(struct frame_store *store, struct interned_frame *interned)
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
static bool is_trampoline(const struct frame_store *store, const struct frame *frame)
{
    const struct symbol *symbol = object_symbol(frame->object, frame->address);

    if (!symbol || symbol->start != frame->address)
        return false;
    if (!frame->kernel)
        return unwind_is_trampoline(store->unwinder, frame->object, frame->address);
    return strstr(symbol->name, "ret_f") || strstr(symbol->name, "ret_to_") ||
           strstr(symbol->name, "_return");
}

static void name_frame(const struct frame_store *store, struct frame *frame)
{
    if (frame->is_return && is_trampoline(store, frame))
        frame->is_return = false;
    frame->symbol = object_symbol(frame->object, instruction_of(frame));
    if (!frame->symbol && !frame->kernel)
        frame->symbol =
            unwind_find_function(store->unwinder, frame->object, frame->address, frame->is_return);
}

static struct interned_frame *new_frame(struct frame_store *store)
{
    unsigned number = ++store->interned_count;

    if (number / FRAMES_IN_CHUNK == store->chunks.count)
        vec_push(&store->chunks,
                 arena_alloc(&store->arena, FRAMES_IN_CHUNK * sizeof(struct interned_frame)));
    frame_store_numbered(store, number)->number = number;
    return frame_store_numbered(store, number);
}

static struct interned_frame *intern_frame(struct frame_store *store, struct frame_index *index,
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
    uint64_t last = (is_small ? function->key + function->span - 1 : hit) >> FRAME_BLOCK_BITS;

    for (uint64_t block = (is_small ? function->key : hit) >> FRAME_BLOCK_BITS; block <= last;
         block++)
        table_add(&index->by_block, block, function);
}

static struct interned_frame *intern_function(struct frame_store *store, struct frame_index *index,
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
        table_add(&index->by_block, key >> FRAME_BLOCK_BITS, interned);
        return interned;
    }
    start.address -= offset_in_function;
    start.offset -= offset_in_function;
    interned = intern_frame(store, index, &start, key - offset_in_function);
    interned->span = frame->symbol->size;
    index_blocks(index, interned, key);
    return interned;
}

struct interned_frame *frame_store_name_and_intern(struct frame_store *store,
                                                   struct frame_index *index, struct frame frame,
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

struct interned_frame *frame_store_jit_frame(struct frame_store *store, const struct symbol *symbol,
                                             uint64_t ip, bool is_return)
{
    const struct frame frame = {.is_return = is_return,
                                .object = symbol->object,
                                .symbol = symbol,
                                .address = ip,
                                .offset = ip};

    return intern_frame(store, frame_store_index(store, symbol->object, false, is_return), &frame,
                        hash_mix(hash_mix(1, symbol->id), ip));
}

struct interned_frame *frame_store_adopt(struct frame_store *store, const struct frame *frame)
{
    return intern_frame(store,
                        frame_store_index(store, frame->object, frame->kernel, frame->is_return),
                        frame, ((const struct interned_frame *)frame)->key);
}

void frame_store_name_missing(struct frame_store *store)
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
