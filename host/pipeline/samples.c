#include "host/pipeline/samples.h"

#include "host/perfdata/derived.h"
#include "host/perfdata/heap_events.h"
#include "host/perfdata/record_edit.h"
#include "host/pipeline/callers.h"
#include "host/pipeline/sideband.h"
#include "host/profile/unknown_time.h"

static inline void emit(struct pipeline *pipeline, struct resolved_sample *sample)
{
    struct filter *filter = pipeline->provenance.filter;

    if (pipeline->sink->unfiltered)
        pipeline->sink->unfiltered(pipeline->sink->context, sample);
    if (filter && !filter_covers(filter, sample))
        return;
    samples_count_unfiltered(pipeline, sample->event, sample->period);
    if (!pipeline->sink->sample ||
        (pipeline->provenance.heap && heap_event_is_recorded(sample->event)) ||
        (filter && !filter_shows(filter, sample)))
        return;

    const struct task *task = sample->task;
    int32_t cpu = sample->cpu;

    if (pipeline->by_command && task) {
        sample->task = task->command;
        sample->cpu = NO_CPU;
    }
    pipeline->sink->sample(pipeline->sink->context, sample);
    sample->task = task;
    sample->cpu = cpu;
}

void samples_emit(void *context, struct resolved_sample *sample)
{
    emit(context, sample);
}

static inline void resolve(struct pipeline *pipeline, struct cached_thread *cached,
                           struct resolved_sample *sample, const struct leaf_lookup *found)
{
    const struct record *record = sample->record;
    struct stack_builder *builder = &pipeline->builder;

    sample->task = cached->task;
    builder->found_leaf = found;
    if (unknown_time_is_in(record)) {
        sample->stack =
            unknown_time_stack(pipeline->provenance.resolver, builder->store, sample->event);
    } else if (!callers_are_needed(pipeline, record)) {
        sample->stack = stack_store_leaf_only(
            builder->store, stack_builder_leaf(builder, &cached->mappings, record));
    } else {
        callers_find(pipeline, cached, record);
        sample->stack = stack_store_stack(builder->store, builder->leaf, builder->frames.items,
                                          builder->frames.count, builder->user.end);
        sample->user = sample_has_user_state(record) ? &builder->user : NULL;
    }
}

void samples_resolve(void *context, struct resolved_sample *sample)
{
    struct pipeline *pipeline = context;

    if (pipeline->sink->sample)
        resolve(pipeline, pipeline_thread(pipeline, sample->record->pid, sample->record->tid),
                sample, NULL);
}

static inline void deliver(struct pipeline *pipeline, struct resolved_sample *sample,
                           const struct thread *thread)
{
    emit(pipeline, sample);
    if (analyses_any(&pipeline->analyses))
        analyses_take_sample(&pipeline->analyses, sample, thread);
}

/* An inherited counter has a value for each thread. */
static uint64_t *last_value_of(struct pipeline *pipeline, const struct record *record, uint64_t id)
{
    uint64_t key = record->event->attr.inherit ? id ^ (uint64_t)record->tid << 40 : id;
    uint64_t *value = table_get(&pipeline->counters, key);

    if (!value) {
        value = arena_new(&pipeline->counter_values, uint64_t);
        table_add(&pipeline->counters, key, value);
    }
    return value;
}

/* Under leader sampling, each counter's period is what it has gained since the last sample. */
static void deliver_counters(struct pipeline *pipeline, struct resolved_sample *sample,
                             const struct thread *thread)
{
    const struct recording *recording = pipeline->recording;
    size_t count = record_read_count(recording, sample->record);

    for (size_t i = 0; i < count; i++) {
        struct read_value counter = record_read_value(recording, sample->record, i);

        sample->event = table_get(&recording->events_by_id, counter.id);
        if (!sample->event) {
            pipeline->provenance.counts.unknown_ids++;
            continue;
        }

        uint64_t *last = last_value_of(pipeline, sample->record, counter.id);

        /* A lower value is that of a new thread with an old tid. */
        sample->period = counter.value - (counter.value < *last ? 0 : *last);
        *last = counter.value;
        if (sample->period)
            deliver(pipeline, sample, thread);
    }
}

static void add_data(struct pipeline *pipeline, struct resolved_sample *sample)
{
    if (pipeline->by_data) {
        struct data_access access = pipeline_data_access(pipeline, sample->record);

        sample->access = data_access_intern(&pipeline->accesses, &access);
    }
    if (pipeline->weighs_by_cost) {
        uint64_t cost = record_memory_fields(pipeline->recording, sample->record).weight ?: 1;

        /* After thinning, only its period shows how many samples one stands for. */
        sample->period = pipeline->recording->losses.thinned ? cost * sample->period : cost;
    }
}

static inline void take_sample(struct pipeline *pipeline, const struct record *record,
                               const struct leaf_lookup *found)
{
    if (!record->event) {
        pipeline->provenance.counts.unknown_ids++;
        return;
    }
    samples_check_order(pipeline, record);

    struct resolved_sample sample = {.record = record,
                                     .event = record->event,
                                     .time = record->time,
                                     .period = record->sample.period,
                                     .cpu = record->cpu,
                                     .lasts = derived_sample_lasts(record)};
    bool has_counters = record->sample.read && (record->event->attr.read_format & PERF_FORMAT_ID);

    if (pipeline->by_data || pipeline->weighs_by_cost)
        add_data(pipeline, &sample);
    /* A sample outside the range is spared its unwinding, unless later samples or an analysis
     * depend on it. */
    if (pipeline->provenance.filter && !has_counters && !analyses_any(&pipeline->analyses) &&
        !pipeline->sink->unfiltered && !record->event->traits.lasts &&
        !filter_covers(pipeline->provenance.filter, &sample))
        return;

    struct cached_thread *cached = pipeline_thread(pipeline, record->pid, record->tid);

    if (pipeline->sink->sample)
        resolve(pipeline, cached, &sample, found);
    if (record_is_carried_over(record) && analyses_any(&pipeline->analyses))
        analyses_take_sample(&pipeline->analyses, &sample, cached->thread);
    else if (has_counters)
        deliver_counters(pipeline, &sample, cached->thread);
    else
        deliver(pipeline, &sample, cached->thread);
}

/* Naming a function reads pages of its file that are seldom needed again. Ever fewer functions are
 * new, so the pages are released each time that the samples have doubled. */
void samples_do_periodic_work(struct pipeline *pipeline)
{
    uint64_t samples = pipeline->samples;

    sideband_catch_up(pipeline);
    if (samples >= FIRST_PAGE_RELEASE && !(samples & (samples - 1)))
        resolver_release_pages(pipeline->provenance.resolver);
}

void samples_feed(struct pipeline *pipeline, const struct record *records,
                  const struct leaf_lookup *lookups, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &records[i];

        callers_prefetch_next(pipeline, record, count - i);
        samples_count(pipeline);
        if (pipeline->sink->record)
            pipeline->sink->record(pipeline->sink->context, record);
        take_sample(pipeline, record, lookups[i].function ? &lookups[i] : NULL);
    }
}
