/* Owns the interned stacks, with the frames that they are made of and the tasks that they are
 * sampled in. One thread may intern stacks while another interns tasks and frames. */
#pragma once

#include "host/profile/frame_store.h"
#include "host/profile/task_store.h"

struct stack_store {
    struct frame_store frames;
    struct task_store tasks;

    /* Only what interns stacks uses the rest. */
    struct arena arena;
    struct table stacks;
    unsigned stack_count;
    struct buffer transient_stack;
    VEC(const struct frame *) expanded; /* The stack being looked up, with its inlined calls. */
    VEC(struct interned_frame *) chain; /* Of the stack being adopted. */
};

struct stack_store *stack_store_create(struct unwinder *unwinder, struct stack_style style);
void stack_store_destroy(struct stack_store *store);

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
