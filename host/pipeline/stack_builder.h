/* Unwinds a sample and names its frames. The result depends only on the record and the mappings
 * that it is given, never on other samples, and a builder changes no thread or mapping. Each has
 * its own unwinder, store and scratch space, so each worker thread can have one. What builders
 * would share is the objects, which load their files on first use and have no lock. */
#pragma once

#include "host/profile/stack_store.h"

/* As in struct pipeline_options, but `max_stack` is never 0. */
struct stack_builder_options {
    struct stack_style style;
    size_t max_stack;
    bool merge_unmapped_callers;
};

/* A process's mappings at the time of a sample. */
struct mapping_cache {
    const struct address_space *space;
    const struct mapping *last_hit; /* Or NULL. */
};

struct stack_builder {
    const struct recording *recording;
    struct machine *machine; /* Only for the kernel's mappings. */
    struct resolver *resolver;
    struct stack_builder_options options;
    struct unwinder *unwinder;
    struct stack_store *store;
    struct mapping kuser, whole_kernel; /* Their objects are NULL until they are hit. */

    /* The stack that is being built, leaf first. */
    uint64_t time;
    struct interned_frame *leaf;
    uint64_t user_leaf_ip;               /* 0 unless the leaf is the user's. */
    VEC(struct interned_frame *) frames; /* Named. Until the last step, those of the kernel only. */
    struct unwound_stack user;           /* Not yet named. */
};

void stack_builder_init(struct stack_builder *builder, const struct recording *recording,
                        struct machine *machine, struct resolver *resolver,
                        const struct stack_builder_options *options);
void stack_builder_deinit(struct stack_builder *builder);

/* The stack of the sampled instruction alone. */
const struct stack *stack_builder_leaf_only(struct stack_builder *builder,
                                            struct mapping_cache *mappings,
                                            const struct record *record);

/* A stack with callers takes these three steps. Between them, the caller may change `user`. */

/* Splits the recorded call chain into `frames` and `user`. Sets `user.end` if the chain itself
 * shows that it stops early. */
void stack_builder_read_chain(struct stack_builder *builder, struct mapping_cache *mappings,
                              const struct record *record);
/* True if it has replaced `user` by unwinding a stack copy or a lean stack. */
bool stack_builder_unwind(struct stack_builder *builder, const struct address_space *space,
                          const struct record *record);
/* For a stack of --heap: makes the call that allocates its leaf. */
void stack_builder_start_at_allocation(struct stack_builder *builder,
                                       struct mapping_cache *mappings);
/* Names the user's frames, and interns the stack. */
const struct stack *stack_builder_finish(struct stack_builder *builder,
                                         struct mapping_cache *mappings);

const struct frame *stack_builder_kernel_frame(struct stack_builder *builder, uint64_t ip);
