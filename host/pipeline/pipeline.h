/* Records in, resolved samples out: threads and maps, unwinding, names and filters. Every command
 * reads its samples through this, so that an option means the same everywhere. */
#pragma once

#include "host/profile/data_access.h"
#include "host/profile/profile.h"

struct pipeline_options {
    struct resolver_options symbols;
    struct filter_options filter;
    uint64_t max_stack; /* 0 for no limit. */
    uint64_t jobs;      /* For an input: how many cores to use, or 0 for all. */
    bool inlines;
    bool follows_data;   /* For pipeline_data_access(). */
    bool by_data;        /* Samples have their `access`. It implies `follows_data`. */
    bool weighs_by_cost; /* A sample's period is its PERF_SAMPLE_WEIGHT, and at least 1. */
    /* The rest leave out what the caller has no use for, which saves many distinct stacks and rows.
     */
    bool leaf_only;      /* Stacks have no callers. */
    bool skips_analyses; /* There are no derived events. */
    bool by_function;    /* A frame may have its function's start in place of its own address. */
    bool by_command;     /* A sample has its task's `command` in place of its thread, and no CPU. */
    /* Callers outside any mapping all become address 0. The kernel finds them by following a
     * register that is no frame pointer, and a large recording has millions. */
    bool merge_unmapped_callers;
    bool transient; /* Frames and stacks are valid only during their sample, and their ids mean
                       nothing. */
};

/* Any function may be NULL. `record` sees every record, before its samples. `unfiltered` sees each
 * resolved sample before the filters do. */
struct pipeline_sink {
    void (*record)(void *context, const struct record *record);
    void (*sample)(void *context, const struct resolved_sample *sample);
    void *context;
    void (*unfiltered)(void *context, const struct resolved_sample *sample);
};

struct pipeline;

/* The recording may grow meanwhile, and gets the derived events. */
struct pipeline *pipeline_create(struct recording *recording,
                                 const struct pipeline_options *options, struct error *error);
void pipeline_destroy(struct pipeline *pipeline);
/* Records come in order of time. */
void pipeline_feed(struct pipeline *pipeline, const struct record *record,
                   const struct pipeline_sink *sink);
/* The same for several records, and faster. */
void pipeline_feed_all(struct pipeline *pipeline, const struct record *records, size_t count,
                       const struct pipeline_sink *sink);
/* Lets pipeline_feed_all() add samples to a profile itself, in batches. The sink must do nothing
 * but add to the same profile, at once, since it still gets the odd ones. False if an option or an
 * analysis needs to see each sample. */
bool pipeline_begin_summing(struct pipeline *pipeline, struct profile *profile,
                            bool may_use_thread);
/* Until then, another thread may be changing the profile. */
void pipeline_end_summing(struct pipeline *pipeline);
/* In place of a record that record_decode() refused. */
void pipeline_count_malformed(struct pipeline *pipeline);
/* Gives the samples that the analyses still hold open, as far as the last record. More records may
 * follow. */
void pipeline_flush(struct pipeline *pipeline, const struct pipeline_sink *sink);
const struct provenance *pipeline_provenance(const struct pipeline *pipeline);

/* These are as of the last record fed. */
struct data_access pipeline_data_access(struct pipeline *pipeline, const struct record *sample);
const char *pipeline_comm(struct pipeline *pipeline, int32_t pid, int32_t tid);
const struct frame *pipeline_kernel_frame(struct pipeline *pipeline, uint64_t ip);

/* Frees every task, frame and stack handed out so far, which bounds a live view's memory. The rows
 * of `profile` that still have weight are kept, with new pointers. */
void pipeline_sweep(struct pipeline *pipeline, struct profile *profile);
