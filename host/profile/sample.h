/* A sample whose thread is known and whose stack is unwound and named. */
#pragma once

#include "host/profile/stacks.h"

/* A group's leader that samples with :S gives one of these for each member. A wait, which is a
 * sample of a derived event, comes when it ends, with the time of its start and a record that has
 * no bytes. */
struct resolved_sample {
    const struct record *record;
    const struct event *event;
    const struct task *task;
    const struct stack *stack;
    const struct unwound_stack *user; /* Raw addresses, if it was unwound or mended; else NULL. */
    uint64_t time, period;
    int32_t cpu;
    bool lasts; /* It stands for the time from `time` to `time + period`, as a wait does. */
};

struct weight {
    uint64_t samples, period;
};
