/* Puts a pipeline together from its options, and answers what is asked of it between records. The
 * records themselves enter in batches.c. */
#include "host/pipeline/pipeline.h"

#include "host/base/memory.h"
#include "host/pipeline/samples.h"
#include "host/pipeline/sideband.h"

static const struct frame *kernel_frame_for_analysis(void *context, uint64_t ip)
{
    return pipeline_kernel_frame(context, ip);
}

struct pipeline *pipeline_create(struct recording *recording,
                                 const struct pipeline_options *options, struct error *error)
{
    struct pipeline *pipeline = memory_alloc(1, sizeof *pipeline);
    struct provenance *provenance = &pipeline->provenance;

    pipeline->recording = recording;
    thread_cache_init(&pipeline->threads);
    pipeline->leaf_only = options->leaf_only;
    pipeline->by_command = options->by_command;
    pipeline->by_data = options->by_data;
    pipeline->weighs_by_cost = options->weighs_by_cost;
    provenance->keeps_callers = !options->leaf_only && options->max_stack != 1;
    pipeline->services =
        (struct analysis_services){samples_emit, samples_resolve, kernel_frame_for_analysis,
                                   pipeline,     provenance,      options->filter.events};
    /* Before the filter, which may name the derived events. */
    if (!options->skips_analyses)
        analyses_init(&pipeline->analyses, recording, &pipeline->services);
    if (!(provenance->filter = filter_create(&options->filter, recording, error)) ||
        (options->inlines && !resolver_require_source("--inline", error)) ||
        !(provenance->resolver = resolver_create(&options->symbols, error))) {
        pipeline_destroy(pipeline);
        return NULL;
    }
    if (!filter_is_set(provenance->filter)) {
        filter_destroy(provenance->filter);
        provenance->filter = NULL;
    }

    /* A leak suspect is a whole stack, with the line of each call, whatever a table shows. */
    if (provenance->heap)
        pipeline->leaf_only = false;

    /* An analysis may keep a stack beyond its sample. */
    bool transient = options->transient && !analyses_any(&pipeline->analyses);
    const struct stack_builder_options stacks = {
        .style = {options->inlines, options->by_function && !provenance->heap, transient},
        .max_stack = options->max_stack ? options->max_stack : SIZE_MAX,
        .merge_unmapped_callers = options->merge_unmapped_callers,
    };

    pipeline->machine = machine_create(recording, provenance->resolver);
    if (options->follows_data || options->by_data)
        pipeline->data_maps = data_maps_create(pipeline->machine);
    stack_builder_init(&pipeline->builder, recording, pipeline->machine, provenance->resolver,
                       &stacks);
    vec_resize(&provenance->counts.unfiltered, recording->events.count);
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    analyses_deinit(&pipeline->analyses);
    filter_destroy(pipeline->provenance.filter);
    if (pipeline->provenance.resolver) {
        stack_builder_deinit(&pipeline->builder);
        machine_destroy(pipeline->machine);
        resolver_destroy(pipeline->provenance.resolver);
    }
    vec_deinit(&pipeline->provenance.counts.unfiltered);
    data_maps_destroy(pipeline->data_maps);
    data_access_store_deinit(&pipeline->accesses);
    table_deinit(&pipeline->counters);
    arena_deinit(&pipeline->counter_values);
    free(pipeline);
}

struct data_access pipeline_data_access(struct pipeline *pipeline, const struct record *sample)
{
    return data_access_of(pipeline->data_maps, pipeline->recording,
                          pipeline_thread(pipeline, sample->pid, sample->tid)->thread, sample);
}

void pipeline_count_malformed(struct pipeline *pipeline)
{
    pipeline->provenance.counts.malformed++;
}

void pipeline_flush(struct pipeline *pipeline, const struct pipeline_sink *sink)
{
    pipeline->sink = sink;
    sideband_catch_up(pipeline);
    thread_cache_forget(&pipeline->threads, &pipeline->builder);
    analyses_flush(&pipeline->analyses);
}

void pipeline_sweep(struct pipeline *pipeline, struct profile *profile)
{
    struct stack_store *fresh =
        stack_store_create(pipeline->builder.unwinder, pipeline->builder.options.style);

    profile_move(profile, fresh);
    analyses_move(&pipeline->analyses, fresh);
    stack_store_destroy(pipeline->builder.store);
    pipeline->builder.store = fresh;
    thread_cache_forget(&pipeline->threads, &pipeline->builder);
}

const struct provenance *pipeline_provenance(const struct pipeline *pipeline)
{
    return &pipeline->provenance;
}

const char *pipeline_comm(struct pipeline *pipeline, int32_t pid, int32_t tid)
{
    return pipeline_thread(pipeline, pid, tid)->thread->comm;
}

const struct frame *pipeline_kernel_frame(struct pipeline *pipeline, uint64_t ip)
{
    return stack_builder_kernel_frame(&pipeline->builder, ip);
}
