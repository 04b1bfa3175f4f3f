/* Time, or events, whose samples were lost or never taken. It has a function and an object of its
 * own, so that every view shows it beside the rest. */
#pragma once

#include "host/profile/stack_store.h"

static inline bool unknown_time_is_in(const struct record *sample)
{
    return sample->sample.ip == UNKNOWN_WEIGHT_ADDRESS &&
           (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/* What it is called in that event. */
const char *unknown_time_name(const struct event *event);
const struct stack *unknown_time_stack(struct resolver *resolver, struct stack_store *store,
                                       const struct event *event);
bool unknown_time_is_at(const struct frame *frame);
