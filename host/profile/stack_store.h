/* Owns the interned tasks, frames and stacks. Each address is named once, when it is first seen.
 * One thread may intern stacks while another interns tasks and frames. */
#pragma once

#include "host/profile/stacks.h"

struct stack_store;

/* An address, in any process that maps it: its frame, and the calls inlined there. */
struct interned_frame;

/* As in struct pipeline_options. */
struct stack_style {
    bool inlines, by_function, transient;
};

struct stack_store *stack_store_create(struct unwinder *unwinder, struct stack_style style);
void stack_store_destroy(struct stack_store *store);

const struct task *stack_store_task(struct stack_store *store, int32_t pid, int32_t tid,
                                    const char *comm);
/* Gives the samples so far of a thread that had no name the first name that it gets. */
void stack_store_name_task(struct stack_store *store, const struct thread *before,
                           const char *comm);
/* The transient frames so far are no longer in use. */
void stack_store_begin_sample(struct stack_store *store);
/* `mapping` is NULL for an address outside any. */
struct interned_frame *stack_store_frame(struct stack_store *store, const struct mapping *mapping,
                                         uint64_t ip, bool kernel, bool is_return);
/* For an address in anonymous memory, whose name depends on the time. */
struct interned_frame *stack_store_jit_frame(struct stack_store *store, const struct symbol *symbol,
                                             uint64_t ip, bool is_return);
/* Starts to load what stack_store_frame() will read first. */
void stack_store_prefetch(const struct stack_store *store, const struct mapping *mapping,
                          uint64_t ip, bool kernel, bool is_return);

/* A sampled address, and its function if that is quick to find. */
struct leaf_lookup {
    const struct mapping *mapping; /* NULL for no look-up. */
    uint64_t ip;
    bool kernel;
    struct interned_frame *function; /* The result, or NULL. */
    uint64_t key;
    uint64_t serial; /* The caller's, to tell whether the mapping still holds. */
};

enum { LEAVES_AT_ONCE = 32 };

/* Looks up at most LEAVES_AT_ONCE addresses, faster than one by one. It changes nothing. */
void stack_store_find_leaves(const struct stack_store *store, struct leaf_lookup *lookups,
                             size_t count);
/* What stack_store_frame() would give, for a look-up that has found a function. */
struct interned_frame *stack_store_found_leaf(struct stack_store *store,
                                              const struct leaf_lookup *lookup);

const struct frame *frame_from_interned(const struct interned_frame *interned);
/* The stack of a sample that has no callers. */
const struct stack *stack_store_leaf_only(struct stack_store *store, struct interned_frame *leaf);
/* `chain` is leaf first, and not empty. */
const struct stack *stack_store_stack(struct stack_store *store, struct interned_frame *leaf,
                                      struct interned_frame *const *chain, size_t length,
                                      enum stack_end end);

/* The arguments of stack_store_stack(). */
struct stack_frames {
    struct interned_frame *leaf;
    struct interned_frame *const *chain;
    unsigned length;
    enum stack_end end;
};

enum { STACKS_AT_ONCE = 64 };

/* The same for up to STACKS_AT_ONCE stacks, in their order, but faster. Not for transient ones. */
void stack_store_stacks(struct stack_store *store, const struct stack_frames *frames, size_t count,
                        const struct stack **stacks);

/* Interns a stack of another store in this one. */
const struct stack *stack_store_adopt(struct stack_store *store, const struct stack *stack);
/* Replaces a task and a stack of another store by those of this one. */
void stack_store_move(struct stack_store *store, const struct task **task,
                      const struct stack **stack);
/* Names, in place, the kernel's and the vDSO's frames whose symbols have come since. */
void stack_store_name_missing(struct stack_store *store);
