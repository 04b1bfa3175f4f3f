/* Which samples a command was asked for. As in perf, times and CPUs choose a part of the recording,
 * whose samples are the whole that shares are of; the other filters only hide samples. */
#pragma once

#include "host/profile/sample.h"

/* Comma-separated lists, as perf takes them. NULL lets everything through. */
struct filter_options {
    const char *cpus, *comms, *objects, *symbols, *pids, *tids, *time, *events;
};

struct filter;

/* With a NULL recording it only checks the syntax. */
struct filter *filter_create(const struct filter_options *options,
                             const struct recording *recording, struct error *error);
void filter_destroy(struct filter *filter);

/* False if it lets every sample through. */
bool filter_is_set(const struct filter *filter);
/* Whether it has times or CPUs. */
bool filter_chooses_part(const struct filter *filter);
/* Whether it has processes, threads or commands; and objects or symbols. */
bool filter_chooses_tasks(const struct filter *filter);
bool filter_chooses_stacks(const struct filter *filter);
bool filter_covers_cpu(const struct filter *filter, int cpu);
bool filter_covers_any_of(const struct filter *filter, uint64_t start, uint64_t end);
/* The options that made it, as in "--dsos libc.so.6 --time 10%-20%". */
const char *filter_text(const struct filter *filter);
/* Looks at the sample's time and CPU only. Cuts a sample that lasts to the time
 * that was asked for. */
bool filter_covers(struct filter *filter, struct resolved_sample *sample);
/* What filter_covers() has refused or cut off so far. */
struct weight filter_uncovered(const struct filter *filter, const struct event *event);
/* From the first time that was asked for to the last. Without --time it changes neither. */
void filter_time_span(const struct filter *filter, uint64_t *first, uint64_t *last);
/* The time itself if it was asked for, and else the start of a range that was. */
uint64_t filter_time_within(const struct filter *filter, uint64_t time);
/* How much of the time from `start` on was asked for. */
uint64_t filter_time_overlap(const struct filter *filter, uint64_t start, uint64_t length);
bool filter_shows_cpu(const struct filter *filter, int cpu);
bool filter_shows_task(const struct filter *filter, const struct task *task);
bool filter_shows_stack(const struct filter *filter, const struct stack *stack);
bool filter_shows_frame(const struct filter *filter, const struct frame *frame);
bool filter_shows_event(const struct filter *filter, const struct event *event);
bool filter_shows(const struct filter *filter, const struct resolved_sample *sample);
