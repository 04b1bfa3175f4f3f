/* Feeds records to the pipeline. Samples go in batches, so that their cache misses overlap, and
 * straight to the summer where nothing needs to see each one. */
#include <sys/param.h>

#include "host/pipeline/callers.h"
#include "host/pipeline/samples.h"
#include "host/pipeline/sideband.h"
#include "host/profile/kernel_time.h"
#include "host/profile/unknown_time.h"

/* Whether the record is just one sample, with its own event, period and stack. */
static inline bool is_plain_sample(const struct record *record)
{
    return record->event && !record->sample.read && !unknown_time_is_in(record);
}

/* What samples_feed() comes to with no filter and no analysis. */
static inline void sum_sample(struct pipeline *pipeline, const struct record *record,
                              const struct leaf_lookup *found)
{
    struct stack_builder *builder = &pipeline->builder;

    samples_count(pipeline);
    samples_check_order(pipeline, record);
    samples_count_unfiltered(pipeline, record->event, record->sample.period);

    struct cached_thread *cached = pipeline_thread(pipeline, record->pid, record->tid);
    struct named_sample sample = {.event = record->event,
                                  .task =
                                      pipeline->by_command ? cached->task->command : cached->task,
                                  .time = record->time,
                                  .period = record->sample.period,
                                  .cpu = pipeline->by_command ? NO_CPU : record->cpu,
                                  .end = STACK_NOT_UNWOUND};

    builder->found_leaf = found;
    if (callers_are_needed(pipeline, record)) {
        callers_find(pipeline, cached, record);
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
    const struct cached_thread *cached = &pipeline->threads.slots[thread_cache_slot(sample->tid)];
    unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (mode == PERF_RECORD_MISC_USER)
        return thread_cache_has(&pipeline->threads, sample->pid, sample->tid) ? &cached->mappings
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

static void sum_samples(struct pipeline *pipeline, const struct record *records,
                        const struct leaf_lookup *lookups, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &records[i];

        callers_prefetch_next(pipeline, record, count - i);
        if (is_plain_sample(record)) {
            sum_sample(pipeline, record, lookups[i].function ? &lookups[i] : NULL);
        } else {
            summer_wait(&pipeline->summer);
            samples_feed(pipeline, record, &lookups[i], 1);
        }
    }
}

/* Feeds the samples at the start, or some of them, and returns how many. */
static size_t feed_batch(struct pipeline *pipeline, const struct record *records, size_t count)
{
    struct leaf_lookup lookups[LEAVES_AT_ONCE];

    count = look_up_leaves(pipeline, records, count, lookups);
    if (pipeline->is_summing)
        sum_samples(pipeline, records, lookups, count);
    else
        samples_feed(pipeline, records, lookups, count);
    return count;
}

void pipeline_feed_all(struct pipeline *pipeline, const struct record *records, size_t count,
                       const struct pipeline_sink *sink)
{
    pipeline->sink = sink;
    for (size_t done = 0; done < count;) {
        if (records[done].type == PERF_RECORD_SAMPLE)
            done += feed_batch(pipeline, records + done, count - done);
        else
            sideband_feed(pipeline, &records[done++]);
    }
    if (pipeline->is_summing)
        summer_drain(&pipeline->summer);
}

void pipeline_feed(struct pipeline *pipeline, const struct record *record,
                   const struct pipeline_sink *sink)
{
    pipeline_feed_all(pipeline, record, 1, sink);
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
