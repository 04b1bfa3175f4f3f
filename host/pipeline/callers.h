/* Finds a sample's callers: the stack builder's steps, and the decisions between them that depend
 * on earlier samples. */
#pragma once

#include "host/pipeline/state.h"

static inline bool sample_has_user_state(const struct record *record)
{
    return record->sample.registers || record->sample.lean;
}

static inline bool callers_are_needed(const struct pipeline *pipeline, const struct record *record)
{
    const struct sample_fields *fields = &record->sample;

    return !pipeline->leaf_only && (fields->chain_length || fields->stack || fields->lean);
}

/* Starts to load the next sample's stack copy. `count` samples lie in a row from `record` on. */
static inline void callers_prefetch_next(const struct pipeline *pipeline,
                                         const struct record *record, size_t count)
{
    if (record->sample.stack && count > 1 && record[1].sample.stack && !pipeline->leaf_only)
        unwind_prefetch(record + 1);
}

/* The general case of callers_find(). */
void callers_find_in_steps(struct pipeline *pipeline, struct cached_thread *cached,
                           const struct record *record);

/* Leaves the stack in the builder's `leaf`, `frames` and `user.end`. */
static inline void callers_find(struct pipeline *pipeline, struct cached_thread *cached,
                                const struct record *record)
{
    size_t length = record->sample.chain_length;

    if (sample_has_user_state(record) || pipeline->provenance.heap || length >= UNWIND_DEPTH_MAX ||
        chain_limit_is_near(&pipeline->chain_limit, record, length))
        callers_find_in_steps(pipeline, cached, record);
    else
        stack_builder_name_chain(&pipeline->builder, &cached->mappings, record);
}
