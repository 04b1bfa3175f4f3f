/* Unwinds a sample and names its frames. The result depends only on the record and the mappings
 * that it is given, never on other samples, and a builder changes no thread or mapping. */
#pragma once

#include "host/profile/frame_lookup.h"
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
    uint64_t serial;               /* Another at each stack_builder_init_mappings(). */
    const struct mapping *hits[2]; /* The latest first. Never NULL, nor anonymous. */
};

/* The one of the last hits that holds an address, or NULL. */
static inline const struct mapping *mapping_cache_find(const struct mapping_cache *mappings,
                                                       uint64_t ip)
{
    const struct placement *latest = &mappings->hits[0]->placement;
    /* No CPU can predict which it is, so there is no branch on that. */
    const struct mapping *mapping = mappings->hits[ip - latest->start >= latest->length];

    return ip - mapping->placement.start < mapping->placement.length ? mapping : NULL;
}

struct stack_builder {
    const struct recording *recording;
    struct machine *machine; /* The builder itself reads only the kernel's mappings. */
    struct resolver *resolver;
    struct stack_builder_options options;
    struct unwinder *unwinder;
    struct stack_store *store;
    struct mapping kuser, whole_kernel; /* Their objects are NULL until they are hit. */
    struct mapping_cache kernel;        /* Its `space` is NULL. */
    uint64_t last_serial;

    /* The stack that is being built, leaf first. */
    const struct leaf_lookup *found_leaf; /* The caller sets it for each sample, if only to NULL. */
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

/* Call it for each cache, also for `kernel`, before its first use and whenever the mappings, the
 * symbols or the store may have changed. */
void stack_builder_init_mappings(struct stack_builder *builder, struct mapping_cache *mappings,
                                 const struct address_space *space);

/* The frame of the sampled instruction. */
struct interned_frame *stack_builder_leaf(struct stack_builder *builder,
                                          struct mapping_cache *mappings,
                                          const struct record *record);

/* The three steps below in one pass, for a sample that has only a call chain, of fewer than
 * UNWIND_DEPTH_MAX entries. Of `user` it sets only `end`. */
void stack_builder_name_chain(struct stack_builder *builder, struct mapping_cache *mappings,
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
/* Names the user's frames. `leaf`, `frames` and `user.end` are then the stack. */
void stack_builder_finish(struct stack_builder *builder, struct mapping_cache *mappings);

const struct frame *stack_builder_kernel_frame(struct stack_builder *builder, uint64_t ip);
