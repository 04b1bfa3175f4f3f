/* Takes samples through the pipeline one by one: resolves each, filters it, and gives it to the
 * sink and the analyses. */
#pragma once

#include "host/pipeline/state.h"
#include "host/profile/call_tree.h"

enum {
    /* In samples. A live recording gains kernel symbols between its records. */
    CATCH_UP_INTERVAL = 256,
    FIRST_PAGE_RELEASE = 1 << 16, /* In samples, too. */
};

/* Each sample has its look-up, which need not have found a function. */
void samples_feed(struct pipeline *pipeline, const struct record *records,
                  const struct leaf_lookup *lookups, size_t count);

/* As in struct analysis_services. `context` is the pipeline. */
void samples_emit(void *context, struct resolved_sample *sample);
void samples_resolve(void *context, struct resolved_sample *sample);

/* The rest is what a sample needs even if it goes straight to the summer. */

void samples_do_periodic_work(struct pipeline *pipeline);

static inline void samples_count(struct pipeline *pipeline)
{
    if (pipeline->samples % CATCH_UP_INTERVAL == 0)
        samples_do_periodic_work(pipeline);
    pipeline->samples++;
}

static inline void samples_check_order(struct pipeline *pipeline, const struct record *sample)
{
    pipeline->provenance.counts.out_of_order += sample->time < pipeline->last_time;
    pipeline->last_time = sample->time;
}

static inline void samples_count_unfiltered(struct pipeline *pipeline, const struct event *event,
                                            uint64_t period)
{
    struct record_counts *counts = &pipeline->provenance.counts;

    if (event->index >= counts->unfiltered.count)
        vec_resize(&counts->unfiltered, pipeline->recording->events.count);
    weight_add(&counts->unfiltered.items[event->index], (struct weight){1, period});
}
