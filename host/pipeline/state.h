/* What the files of the pipeline share. No other folder includes it. */
#pragma once

#include "host/analysis/analyses.h"
#include "host/pipeline/chain_limit.h"
#include "host/pipeline/pipeline.h"
#include "host/pipeline/summer.h"
#include "host/pipeline/thread_cache.h"

struct pipeline {
    const struct recording *recording;
    bool leaf_only, by_command, by_data, weighs_by_cost;
    struct provenance provenance;
    struct machine *machine;
    struct data_maps *data_maps; /* Or NULL. */
    struct data_access_store accesses;
    struct stack_builder builder;
    struct analysis_services services;
    struct analyses analyses;
    const struct pipeline_sink *sink;
    uint64_t last_time, lost_in_rings, lost_by_events;
    struct table counters; /* Their last values, for leader sampling. */
    struct arena counter_values;
    uint64_t samples;
    struct thread_cache threads;
    struct chain_limit chain_limit;
    bool is_summing;
    struct summer summer;
};

/* Valid until the next call. */
static inline struct cached_thread *pipeline_thread(struct pipeline *pipeline, int32_t pid,
                                                    int32_t tid)
{
    if (!thread_cache_has(&pipeline->threads, pid, tid))
        thread_cache_fill(&pipeline->threads, &pipeline->builder, pid, tid);
    return &pipeline->threads.slots[thread_cache_slot(tid)];
}
