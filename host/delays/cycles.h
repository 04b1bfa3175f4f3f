/* A thread's cycles. It has an idle wait: the place in its code where it waits longest, for its
 * next work. A cycle lasts from the end of one such wait to the start of the next. */
#pragma once

#include "host/analysis/schedule.h"
#include "host/delays/activity.h"

struct cycle {
    /* When it was due. That is before `release` only where a periodic thread's timer fired late, or
     * where wake-ups weren't recorded. */
    uint64_t start;
    uint64_t end;
    uint64_t release;    /* The end of the idle wait. */
    uint64_t wait_start; /* Its start. */
    int cpu;             /* Where it first ran. */
    /* How many periods' work it holds. A loop that keeps to a grid of times catches up after a
     * miss, without waiting in between. */
    unsigned periods;
    bool awaited_timer;
    bool is_cut; /* By a gap or by the recording's end, so it took at least this long. */
};

struct cycles {
    VEC(struct cycle) list;
    const struct stack *idle_stack; /* Or NULL. */
    uint64_t period;                /* 0 unless they come at regular times. */
    int priority;                   /* Its own, without what it inherits through a lock. */
};

/* Release `cycles->list` with vec_deinit(). */
void cycles_find(struct cycles *cycles, const struct schedule *schedule,
                 const struct sched_thread *thread, struct activities *activities);

static inline uint64_t cycle_length(const struct cycle *cycle)
{
    return cycle->end - cycle->start;
}
