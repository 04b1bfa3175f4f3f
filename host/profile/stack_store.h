/* Owns the interned tasks, frames and stacks. Each address is named once, when it is first seen. */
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
/* Call it twice for a sampled address: first to prefetch its slot in the table, and then, with
 * `slot_is_cached`, the frame that the slot points to. */
void stack_store_prefetch(struct stack_store *store, const struct mapping *mapping, uint64_t ip,
                          bool slot_is_cached);
const struct frame *frame_from_interned(const struct interned_frame *interned);
/* The stack of a sample that has no callers. */
const struct stack *stack_store_leaf_only(struct stack_store *store, struct interned_frame *leaf);
/* `chain` is leaf first, and not empty. */
const struct stack *stack_store_stack(struct stack_store *store, struct interned_frame *leaf,
                                      struct interned_frame *const *chain, size_t length,
                                      enum stack_end end);

/* Interns a stack of another store in this one. */
const struct stack *stack_store_adopt(struct stack_store *store, const struct stack *stack);
/* Replaces a task and a stack of another store by those of this one. */
void stack_store_move(struct stack_store *store, const struct task **task,
                      const struct stack **stack);
/* Names, in place, the kernel's and the vDSO's frames whose symbols have come since. */
void stack_store_name_missing(struct stack_store *store);
