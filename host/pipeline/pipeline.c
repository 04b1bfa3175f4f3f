/* The ordered part of the pipeline: all that depends on the records that came before. It follows
 * the machine, counts, filters and runs the analyses. Unwinding and naming are in stack_builder.c.
 */
#include "host/pipeline/pipeline.h"

#include <sys/param.h>

#include "host/analysis/analyses.h"
#include "host/base/memory.h"
#include "host/perfdata/derived.h"
#include "host/perfdata/heap_events.h"
#include "host/perfdata/record_edit.h"
#include "host/pipeline/chain_limit.h"
#include "host/pipeline/stack_builder.h"
#include "host/pipeline/summer.h"
#include "host/profile/call_tree.h"
#include "host/profile/unknown_time.h"

/* In a LOST_SAMPLES record: a filter dropped them, as it was asked to. */
enum { MISC_DROPPED_BY_FILTER = 1 << 15 };

enum {
    CACHED_THREADS = 16,
    /* In samples. A live recording gains kernel symbols between its records. */
    CATCH_UP_INTERVAL = 256,
    FIRST_PAGE_RELEASE = 1 << 16, /* In samples, too. */
};

/* What was last looked up for a thread. It is valid while its epoch is the pipeline's. */
struct cached_thread {
    uint64_t epoch;
    int32_t pid, tid;
    struct thread *thread;
    const struct task *task;
    struct mapping_cache mappings;
};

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
    uint64_t epoch; /* Rises whenever the machine or the store may have changed. */
    uint64_t samples;
    struct cached_thread threads[CACHED_THREADS];
    struct chain_limit chain_limit;
    bool is_summing;
    struct summer summer;
};

static inline void count_unfiltered(struct pipeline *pipeline, const struct event *event,
                                    uint64_t period)
{
    struct record_counts *counts = &pipeline->provenance.counts;

    if (event->index >= counts->unfiltered.count)
        vec_resize(&counts->unfiltered, pipeline->recording->events.count);
    weight_add(&counts->unfiltered.items[event->index], (struct weight){1, period});
}

static inline void emit(void *context, struct resolved_sample *sample)
{
    struct pipeline *pipeline = context;
    struct filter *filter = pipeline->provenance.filter;

    if (pipeline->sink->unfiltered)
        pipeline->sink->unfiltered(pipeline->sink->context, sample);
    if (filter && !filter_covers(filter, sample))
        return;
    count_unfiltered(pipeline, sample->event, sample->period);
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

/* Until an exec has finished, the user's registers are those of a program that has gone: they point
 * to no stack, or to no code. A command's first samples come even before its name. */
static void drop_stale_frames(struct thread *thread, const struct record *record,
                              struct unwound_stack *user)
{
    const struct sample_fields *sample = &record->sample;
    bool has_stack = sample->lean ? sample->lean->size : sample->stack_size;

    thread->in_exec = (thread->in_exec || !thread->named) &&
                      (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
                      (!has_stack || (user->count == 1 && user->end == STACK_NO_MAPPING));
    if (thread->in_exec) {
        user->count = 0;
        user->end = STACK_NOT_UNWOUND;
    }
}

static inline bool has_user_state(const struct record *record)
{
    return record->sample.registers || record->sample.lean;
}

/* The builder's steps, with the two decisions between them that depend on earlier samples. */
static __attribute__((noinline)) void find_callers_in_steps(struct pipeline *pipeline,
                                                            struct cached_thread *cached,
                                                            const struct record *record)
{
    struct stack_builder *builder = &pipeline->builder;
    struct unwound_stack *user = &builder->user;

    stack_builder_read_chain(builder, &cached->mappings, record);

    size_t addresses = builder->frames.count + user->count;

    if (user->end == STACK_NOT_UNWOUND && record->sample.chain_length &&
        chain_limit_reached(&pipeline->chain_limit, pipeline->recording, record, addresses,
                            builder->unwinder, cached->mappings.space, user))
        user->end = STACK_CHAIN_LIMIT;
    if (stack_builder_unwind(builder, cached->mappings.space, record))
        drop_stale_frames(cached->thread, record, user);
    if (pipeline->provenance.heap)
        stack_builder_start_at_allocation(builder, &cached->mappings);
    stack_builder_finish(builder, &cached->mappings);
}

static inline void find_callers(struct pipeline *pipeline, struct cached_thread *cached,
                                const struct record *record)
{
    size_t length = record->sample.chain_length;

    if (has_user_state(record) || pipeline->provenance.heap || length >= UNWIND_DEPTH_MAX ||
        chain_limit_is_near(&pipeline->chain_limit, record, length))
        find_callers_in_steps(pipeline, cached, record);
    else
        stack_builder_name_chain(&pipeline->builder, &cached->mappings, record);
}

static inline bool needs_callers(const struct pipeline *pipeline, const struct record *record)
{
    const struct sample_fields *fields = &record->sample;

    return !pipeline->leaf_only && (fields->chain_length || fields->stack || fields->lean);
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
    } else if (!needs_callers(pipeline, record)) {
        sample->stack = stack_store_leaf_only(
            builder->store, stack_builder_leaf(builder, &cached->mappings, record));
    } else {
        find_callers(pipeline, cached, record);
        sample->stack = stack_store_stack(builder->store, builder->leaf, builder->frames.items,
                                          builder->frames.count, builder->user.end);
        sample->user = has_user_state(record) ? &builder->user : NULL;
    }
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

static inline bool is_cached_thread(const struct pipeline *pipeline,
                                    const struct cached_thread *cached, int32_t pid, int32_t tid)
{
    return cached->epoch == pipeline->epoch && cached->tid == tid && cached->pid == pid;
}

static inline struct cached_thread *find_thread(struct pipeline *pipeline, int32_t pid, int32_t tid)
{
    struct cached_thread *cached = &pipeline->threads[(uint32_t)tid % CACHED_THREADS];

    if (!is_cached_thread(pipeline, cached, pid, tid)) {
        /* The machine may replace an older thread with this tid. That one had this same slot, so no
         * other slot is left pointing to it. */
        struct thread *thread = machine_thread(pipeline->machine, pid, tid);
        const char *comm = machine_comm(pipeline->machine, thread);

        *cached = (struct cached_thread){
            .epoch = pipeline->epoch,
            .pid = pid,
            .tid = tid,
            .thread = thread,
            .task =
                task_store_intern(&pipeline->builder.store->tasks, thread->pid, thread->tid, comm),
        };
        stack_builder_init_mappings(&pipeline->builder, &cached->mappings, thread->space);
    }
    return cached;
}

static void resolve_for_analysis(void *context, struct resolved_sample *sample)
{
    struct pipeline *pipeline = context;

    if (pipeline->sink->sample)
        resolve(pipeline, find_thread(pipeline, sample->record->pid, sample->record->tid), sample,
                NULL);
}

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
    pipeline->epoch = 1;
    pipeline->leaf_only = options->leaf_only;
    pipeline->by_command = options->by_command;
    pipeline->by_data = options->by_data;
    pipeline->weighs_by_cost = options->weighs_by_cost;
    provenance->keeps_callers = !options->leaf_only && options->max_stack != 1;
    pipeline->services =
        (struct analysis_services){emit,     resolve_for_analysis, kernel_frame_for_analysis,
                                   pipeline, provenance,           options->filter.events};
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
                          find_thread(pipeline, sample->pid, sample->tid)->thread, sample);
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

static inline void check_order(struct pipeline *pipeline, const struct record *sample)
{
    pipeline->provenance.counts.out_of_order += sample->time < pipeline->last_time;
    pipeline->last_time = sample->time;
}

static inline void take_sample(struct pipeline *pipeline, const struct record *record,
                               const struct leaf_lookup *found)
{
    if (!record->event) {
        pipeline->provenance.counts.unknown_ids++;
        return;
    }
    check_order(pipeline, record);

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

    struct cached_thread *cached = find_thread(pipeline, record->pid, record->tid);

    if (pipeline->sink->sample)
        resolve(pipeline, cached, &sample, found);
    if (record_is_carried_over(record) && analyses_any(&pipeline->analyses))
        analyses_take_sample(&pipeline->analyses, &sample, cached->thread);
    else if (has_counters)
        deliver_counters(pipeline, &sample, cached->thread);
    else
        deliver(pipeline, &sample, cached->thread);
}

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

static void forget_lookups(struct pipeline *pipeline)
{
    pipeline->epoch++;
    stack_builder_init_mappings(&pipeline->builder, &pipeline->builder.kernel, NULL);
}

static void catch_up(struct pipeline *pipeline)
{
    if (!machine_is_behind(pipeline->machine))
        return;
    forget_lookups(pipeline);
    if (machine_catch_up(pipeline->machine))
        frame_store_name_missing(&pipeline->builder.store->frames);
}

/* Naming a function reads pages of its file that are seldom needed again. Ever fewer functions are
 * new, so the pages are released each time that the samples have doubled. */
static void do_periodic_work(struct pipeline *pipeline)
{
    uint64_t samples = pipeline->samples;

    catch_up(pipeline);
    if (samples >= FIRST_PAGE_RELEASE && !(samples & (samples - 1)))
        resolver_release_pages(pipeline->provenance.resolver);
}

static inline void count_sample(struct pipeline *pipeline)
{
    if (pipeline->samples % CATCH_UP_INTERVAL == 0)
        do_periodic_work(pipeline);
    pipeline->samples++;
}

/* `found` may be NULL. */
static inline void feed_sample(struct pipeline *pipeline, const struct record *record,
                               const struct leaf_lookup *found)
{
    count_sample(pipeline);
    if (pipeline->sink->record)
        pipeline->sink->record(pipeline->sink->context, record);
    take_sample(pipeline, record, found);
}

static void feed_sideband(struct pipeline *pipeline, const struct record *record)
{
    catch_up(pipeline);
    if (machine_is_changed_by(record))
        forget_lookups(pipeline);
    take_sideband(pipeline, record);
    if (pipeline->sink->record)
        pipeline->sink->record(pipeline->sink->context, record);
}

void pipeline_feed(struct pipeline *pipeline, const struct record *record,
                   const struct pipeline_sink *sink)
{
    pipeline_feed_all(pipeline, record, 1, sink);
}

/* Whether the record is just one sample, with its own event, period and stack. */
static inline bool is_plain_sample(const struct record *record)
{
    return record->event && !record->sample.read && !unknown_time_is_in(record);
}

/* What take_sample() comes to with no filter and no analysis. */
static inline void sum_sample(struct pipeline *pipeline, const struct record *record,
                              const struct leaf_lookup *found)
{
    struct stack_builder *builder = &pipeline->builder;

    count_sample(pipeline);
    check_order(pipeline, record);
    count_unfiltered(pipeline, record->event, record->sample.period);

    struct cached_thread *cached = find_thread(pipeline, record->pid, record->tid);
    struct named_sample sample = {.event = record->event,
                                  .task =
                                      pipeline->by_command ? cached->task->command : cached->task,
                                  .time = record->time,
                                  .period = record->sample.period,
                                  .cpu = pipeline->by_command ? NO_CPU : record->cpu,
                                  .end = STACK_NOT_UNWOUND};

    builder->found_leaf = found;
    if (needs_callers(pipeline, record)) {
        find_callers(pipeline, cached, record);
        sample.leaf = builder->leaf;
        sample.length = (uint16_t)builder->frames.count;
        sample.end = builder->user.end;
    } else {
        sample.leaf = stack_builder_leaf(builder, &cached->mappings, record);
    }
    summer_add(&pipeline->summer, sample, builder->frames.items);
}

/* The mappings in which a sample's address is to be found, as far as they are at hand; or NULL. */
static inline const struct mapping_cache *cached_mappings(const struct pipeline *pipeline,
                                                          const struct record *sample)
{
    const struct cached_thread *cached = &pipeline->threads[(uint32_t)sample->tid % CACHED_THREADS];
    unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (mode == PERF_RECORD_MISC_USER)
        return is_cached_thread(pipeline, cached, sample->pid, sample->tid) ? &cached->mappings
                                                                            : NULL;
    return mode == PERF_RECORD_MISC_KERNEL && sample->sample.ip != KERNEL_TIME_ADDRESS
               ? &pipeline->builder.kernel
               : NULL;
}

/* Takes the samples at the start, at most LEAVES_AT_ONCE, and returns how many there were. */
static size_t look_up_leaves(const struct pipeline *pipeline, const struct record *records,
                             size_t count, struct leaf_lookup *lookups)
{
    size_t i = 0;

    for (; i < MIN(count, LEAVES_AT_ONCE) && records[i].type == PERF_RECORD_SAMPLE; i++) {
        const struct mapping_cache *mappings = cached_mappings(pipeline, &records[i]);

        lookups[i].serial = mappings ? mappings->serial : 0;
        lookups[i].ip = records[i].sample.ip;
        lookups[i].kernel = mappings == &pipeline->builder.kernel;
        lookups[i].mapping = mappings ? mapping_cache_find(mappings, lookups[i].ip) : NULL;
    }
    frame_lookup_leaves(&pipeline->builder.store->frames, lookups, i);
    return i;
}

/* Feeds the samples at the start, or some of them, and returns how many. */
static size_t feed_samples(struct pipeline *pipeline, const struct record *records, size_t count)
{
    struct leaf_lookup lookups[LEAVES_AT_ONCE];

    count = look_up_leaves(pipeline, records, count, lookups);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &records[i];
        const struct leaf_lookup *found = lookups[i].function ? &lookups[i] : NULL;

        if (record->sample.stack && i + 1 < count && record[1].sample.stack && !pipeline->leaf_only)
            unwind_prefetch(record + 1);
        if (pipeline->is_summing && is_plain_sample(record)) {
            sum_sample(pipeline, record, found);
            continue;
        }
        if (pipeline->is_summing)
            summer_wait(&pipeline->summer);
        feed_sample(pipeline, record, found);
    }
    return count;
}

void pipeline_feed_all(struct pipeline *pipeline, const struct record *records, size_t count,
                       const struct pipeline_sink *sink)
{
    pipeline->sink = sink;
    for (size_t done = 0; done < count;) {
        if (records[done].type == PERF_RECORD_SAMPLE)
            done += feed_samples(pipeline, records + done, count - done);
        else
            feed_sideband(pipeline, &records[done++]);
    }
    if (pipeline->is_summing)
        summer_drain(&pipeline->summer);
}

bool pipeline_begin_summing(struct pipeline *pipeline, struct profile *profile, bool may_use_thread)
{
    if (pipeline->provenance.filter || pipeline->provenance.heap ||
        analyses_any(&pipeline->analyses) || pipeline->by_data || pipeline->weighs_by_cost ||
        pipeline->builder.options.style.transient)
        return false;
    summer_init(&pipeline->summer, pipeline->builder.store, profile, may_use_thread);
    pipeline->is_summing = true;
    return true;
}

void pipeline_end_summing(struct pipeline *pipeline)
{
    summer_deinit(&pipeline->summer);
    pipeline->is_summing = false;
    if (pipeline->samples >= FIRST_PAGE_RELEASE)
        resolver_release_pages(pipeline->provenance.resolver);
}

void pipeline_count_malformed(struct pipeline *pipeline)
{
    pipeline->provenance.counts.malformed++;
}

void pipeline_flush(struct pipeline *pipeline, const struct pipeline_sink *sink)
{
    pipeline->sink = sink;
    catch_up(pipeline);
    forget_lookups(pipeline);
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
    forget_lookups(pipeline);
}

const struct provenance *pipeline_provenance(const struct pipeline *pipeline)
{
    return &pipeline->provenance;
}

const char *pipeline_comm(struct pipeline *pipeline, int32_t pid, int32_t tid)
{
    return find_thread(pipeline, pid, tid)->thread->comm;
}

const struct frame *pipeline_kernel_frame(struct pipeline *pipeline, uint64_t ip)
{
    return stack_builder_kernel_frame(&pipeline->builder, ip);
}
