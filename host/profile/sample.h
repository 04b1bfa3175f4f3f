/* A sample whose thread is known and whose stack is unwound and named. */
#pragma once

#include "host/profile/stacks.h"

/* A group's leader that samples with :S gives one of these for each member. A sample that an
 * analysis has made may have a record without bytes. One that lasts comes when it ends, with the
 * time of its start. */
struct resolved_sample {
    const struct record *record;
    const struct event *event;
    const struct task *task;
    const struct stack *stack;
    const struct unwound_stack
        *user;              /* Raw addresses, if it was unwound or completed; else NULL. */
    const uint64_t *fields; /* One for each of the event's. Valid as long as `record`. */
    const struct data_access *access; /* Interned; NULL without the pipeline's `by_data`. */
    uint64_t time, period;
    int32_t cpu;
    bool is_exact; /* It was certain to be sampled, so its period has no sampling error. */
    bool lasts;    /* It stands for the time from `time` to `time + period`. */
};

typedef VEC(uint64_t) chain_list;

/* Sets `chain` to the unwound user's frames, as other readers of a perf.data need them. */
void sample_user_chain(const struct resolved_sample *sample, chain_list *chain);

struct weight {
    uint64_t samples, period;
};
