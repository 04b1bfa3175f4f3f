/* The resolved samples, summed by all that tells them apart. Every view is made from this. Its size
 * follows the number of distinct stacks, not of samples. */
#pragma once

#include "host/profile/provenance.h"

struct stack_store;

struct profile_row {
    const struct event *event;
    const struct task *task;
    const struct stack *stack;
    int32_t cpu;
    struct weight weight;
    const struct data_access *access; /* Or NULL. */
};

struct timed_sample {
    uint64_t time, period;
    uint32_t row;
    bool is_exact;
};

struct profile {
    const struct recording *recording;
    const struct provenance *provenance; /* May be NULL. */
    VEC(struct profile_row) rows;        /* In order of first appearance. */
    VEC(struct weight) totals;           /* Of the rows; one for each of the recording's events. */
    uint64_t first_time, last_time;
    bool has_callers;
    bool keep_timed_samples; /* Set before adding to get every sample in `timed_samples`. */
    VEC(struct timed_sample) timed_samples;
};

struct profile *profile_create(const struct recording *recording,
                               const struct provenance *provenance);
void profile_destroy(struct profile *profile);
void profile_add(struct profile *profile, const struct resolved_sample *sample);
/* The same as adding them one by one, but faster. Their `record` and `user` are not read, nor
 * is the recording: `totals` grows only as far as their events. */
void profile_add_batch(struct profile *profile, const struct resolved_sample *samples,
                       size_t count);
/* Keeps a part, from 0 to 1, of each row. A row keeps whole samples: the rounding is random, so
 * that light rows fade as fast as heavy ones. Call pipeline_sweep() next. */
void profile_fade(struct profile *profile, double kept);
/* Takes all weight from the events that are snapshots, ahead of a flush that gives them anew. */
void profile_clear_snapshots(struct profile *profile);
/* Moves the rows' tasks and stacks into another store, drops the rows that have no weight, and sums
 * the totals anew. */
void profile_move(struct profile *profile, struct stack_store *store);
