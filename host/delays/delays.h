/* Why threads were late: their cycles, the late ones divided among their causes, and like causes
 * ranked. docs/delays.md has the method. */
#pragma once

#include "host/delays/excess.h"
#include "host/delays/percentiles.h"
#include "host/profile/filter.h"

/* A late cycle, or a wait for a CPU. */
struct delay {
    const struct thread_delays *owner;
    uint64_t start, end;
    int cpu;
    bool is_cut; /* It took at least this long. */
    struct division division;
};

struct thread_delays {
    const struct sched_thread *thread;
    struct cycles cycles;
    struct percentiles lengths; /* Of its whole cycles. */
    struct percentiles waits;   /* For a CPU. */
    struct delay worst_wait;    /* If there is any. */
    /* A longer cycle is late. It is 0 if the thread isn't held to one. */
    uint64_t limit;
    bool is_left_out; /* It is periodic, but others are likelier to have the deadline. */
    uint64_t late_count, cut_count; /* The latter were cut before they could be judged. */
};

/* Like causes of one thread's late cycles. */
struct cause_group {
    const struct thread_delays *owner;
    struct cause cause;
    uint64_t cycles, worst;
};

struct delays {
    const struct schedule *schedule;
    uint64_t deadline;       /* Or 0. */
    bool threads_were_named; /* By a filter. */
    /* Those with a limit come first, and then the worst waits for a CPU. */
    VEC(struct thread_delays *) threads;
    size_t judged_count;                /* The threads with a limit. */
    uint64_t judged_cycles;             /* Theirs. */
    VEC(struct delay) late;             /* The longest first. */
    VEC(struct cause_group *) findings; /* The most time first. */
    struct activities activities;
};

/* Without a deadline, a cycle is late if it is much longer than its thread's usual one. `filter`
 * may be NULL. */
struct delays *delays_create(const struct schedule *schedule, uint64_t deadline,
                             const struct filter *filter);
void delays_destroy(struct delays *delays);

/* Whether the filter lets a thread through. */
bool delays_filter_shows(const struct filter *filter, const struct sched_thread *thread);
