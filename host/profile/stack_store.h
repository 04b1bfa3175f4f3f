/* Owns the interned tasks, frames and stacks. Each address is named once, when it is first seen. */
#pragma once

#include "host/profile/stacks.h"

struct stack_store;

/* An address, in any process that maps it: its frame, and the calls inlined there. */
struct site;

/* As in struct pipeline_options. */
struct stack_style {
    bool inlines, by_function, passing;
};

struct stack_store *stack_store_create(struct unwinder *unwinder, struct stack_style style);
void stack_store_destroy(struct stack_store *store);

const struct task *stack_store_task(struct stack_store *store, int32_t pid, int32_t tid,
                                    const char *comm);
/* Gives the samples so far of a thread that had no name the first name that it gets. */
void stack_store_name_task(struct stack_store *store, const struct thread *before,
                           const char *comm);
/* `mapping` is NULL for an address outside any. */
struct site *stack_store_site(struct stack_store *store, const struct mapping *mapping, uint64_t ip,
                              bool kernel, bool is_return);
/* Prefetches where a sampled address is looked up; or, once that has come, its site. */
void stack_store_warm(struct stack_store *store, const struct mapping *mapping, uint64_t ip,
                      bool the_site);
const struct frame *site_frame(const struct site *site);
/* The stack of a sample that has no callers. */
const struct stack *stack_store_lone(struct stack_store *store, struct site *leaf);
/* `chain` is leaf first, and not empty. */
const struct stack *stack_store_stack(struct stack_store *store, const struct site *leaf,
                                      struct site *const *chain, size_t length, enum stack_end end);

/* The equal of another store's stack. */
const struct stack *stack_store_adopt(struct stack_store *store, const struct stack *stack);
/* Names, in place, the kernel's and the vDSO's frames whose symbols have come since. */
void stack_store_name_again(struct stack_store *store);
