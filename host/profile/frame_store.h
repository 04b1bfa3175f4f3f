/* Owns the interned frames. Each address is named once, when it is first seen, and its frame never
 * moves. frame_lookup.h finds the frame of an address. */
#pragma once

#include "host/profile/function_cache.h"
#include "host/profile/stacks.h"

/* As in struct pipeline_options. */
struct stack_style {
    bool inlines, by_function, transient;
};

/* An address, in any process that maps it: its frame, and the calls inlined there. */
struct interned_frame {
    struct frame frame; /* First, so that a pointer to it is also one to this struct. */
    /* The key is the offset in the file, or the address in the kernel. A frame that stands for a
     * whole function has `span` keys from this one on; any other has a span of 0. */
    uint64_t key, span;
    /* These two belong to the thread that interns stacks. */
    const struct stack *leaf_only; /* The stack of this frame alone, once it was asked for. */
    const struct stack *latest;    /* The last other one with this leaf, and often the next. */
    unsigned number;               /* Counts from 1, for frame_store_numbered(). */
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
    FRAME_BLOCK_BITS = 8,
    FRAME_BLOCK_MASK = (1 << FRAME_BLOCK_BITS) - 1,
    TRANSIENT_FRAMES = 4 * UNWIND_DEPTH_MAX, /* A ring that holds more than one sample's. */
};

struct frame_store {
    struct unwinder *unwinder;
    struct stack_style style;
    struct arena arena;
    VEC(struct frame_index) indexes;
    VEC(struct interned_frame *) chunks; /* Of the interned frames. */
    unsigned frame_count, interned_count;
    struct interned_frame *transient_frames;
    size_t transient_count;
    struct function_cache_budget cache_budget; /* Of every index's `functions`. */
};

void frame_store_init(struct frame_store *store, struct unwinder *unwinder,
                      struct stack_style style);
void frame_store_deinit(struct frame_store *store);

/* For a key that `index` lacks. `frame` has the raw address, and no symbol. */
struct interned_frame *frame_store_name_and_intern(struct frame_store *store,
                                                   struct frame_index *index, struct frame frame,
                                                   const struct mapping *mapping, uint64_t key);
/* For an address in anonymous memory, whose name depends on the time. */
struct interned_frame *frame_store_jit_frame(struct frame_store *store, const struct symbol *symbol,
                                             uint64_t ip, bool is_return);
/* Interns a frame of another store in this one. It must not be that of an inlined call. */
struct interned_frame *frame_store_adopt(struct frame_store *store, const struct frame *frame);
/* Names, in place, the kernel's and the vDSO's frames whose symbols have come since. */
void frame_store_name_missing(struct frame_store *store);

static inline const struct frame *frame_from_interned(const struct interned_frame *interned)
{
    return &interned->frame;
}

static inline size_t frame_index_number(const struct object *object, bool kernel, bool is_return)
{
    return (object ? (size_t)object->id + 1 : 0) * 4 + (kernel ? 2 : 0) + is_return;
}

static inline struct frame_index *frame_store_index(struct frame_store *store,
                                                    const struct object *object, bool kernel,
                                                    bool is_return)
{
    size_t index = frame_index_number(object, kernel, is_return);

    if (index >= store->indexes.count)
        vec_resize(&store->indexes, index + 1);
    return &store->indexes.items[index];
}

/* The list of chunks is short enough to stay in the CPU's cache, which one of frames isn't. */
static inline struct interned_frame *frame_store_numbered(const struct frame_store *store,
                                                          unsigned number)
{
    return &store->chunks.items[number / FRAMES_IN_CHUNK][number % FRAMES_IN_CHUNK];
}
