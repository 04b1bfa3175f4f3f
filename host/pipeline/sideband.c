#include "host/pipeline/sideband.h"

/* In a LOST_SAMPLES record: a filter dropped them, as it was asked to. */
enum { MISC_DROPPED_BY_FILTER = 1 << 15 };

/* A recorder may sum up at the end, event by event, what the rings had reported already. */
static void count_losses(struct pipeline *pipeline, const struct record *record)
{
    if (record->type == PERF_RECORD_LOST)
        pipeline->lost_in_rings += record->lost;
    else if (!(record->misc & MISC_DROPPED_BY_FILTER))
        pipeline->lost_by_events += record->lost;
    pipeline->provenance.counts.lost_records++;
    pipeline->provenance.counts.lost = pipeline->lost_in_rings > pipeline->lost_by_events
                                           ? pipeline->lost_in_rings
                                           : pipeline->lost_by_events;
}

static void rename_thread(struct pipeline *pipeline, const struct record *record)
{
    const struct thread *thread = machine_thread(pipeline->machine, record->pid, record->tid);
    struct thread before = *thread;

    machine_apply(pipeline->machine, record);
    if (!before.named)
        task_store_name(&pipeline->builder.store->tasks, &before, thread->comm);
}

static void take_sideband(struct pipeline *pipeline, const struct record *record)
{
    if (record->type == PERF_RECORD_COMM)
        rename_thread(pipeline, record);
    else
        machine_apply(pipeline->machine, record);
    if (pipeline->data_maps)
        data_maps_apply(pipeline->data_maps, record);
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        count_losses(pipeline, record);
    pipeline->provenance.counts.throttles += record->type == PERF_RECORD_THROTTLE;
    analyses_take_record(&pipeline->analyses, record);
}

void sideband_catch_up(struct pipeline *pipeline)
{
    if (!machine_is_behind(pipeline->machine))
        return;
    thread_cache_forget(&pipeline->threads, &pipeline->builder);
    if (machine_catch_up(pipeline->machine))
        frame_store_name_missing(&pipeline->builder.store->frames);
}

void sideband_feed(struct pipeline *pipeline, const struct record *record)
{
    sideband_catch_up(pipeline);
    if (machine_is_changed_by(record))
        thread_cache_forget(&pipeline->threads, &pipeline->builder);
    take_sideband(pipeline, record);
    if (pipeline->sink->record)
        pipeline->sink->record(pipeline->sink->context, record);
}
