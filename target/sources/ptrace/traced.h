/* The tracer's state. Times are in microseconds and wrap, so only their differences count. */
#pragma once

#include "target/sources/ptrace/hold.h"

enum { TRACER_TIMER, TRACER_WAITS }; /* The events, and their places in the session's list. */

struct traced_process {
    int id;
    unsigned thread_count; /* Of those that we know. The entry is free if there are none. */
    uint32_t clock;        /* Its CPU time, which is exact. */
    uint32_t shared_out;   /* How much of that has gone to its threads. */
    bool has_clock;        /* It could be read the last time. */

    /* unseen_time.c */
    int parent;
    uint8_t pauses;
    uint32_t children_time; /* As last read. */
    uint32_t unseen;        /* What it and its ended children have used, and no sample carries. */
    uint32_t balanced_at;

    uint32_t program;
    uint32_t memory_size; /* When its mappings were last read. */
};

struct traced_thread {
    int id; /* The entry is free if this is 0. */
    struct traced_process *process;
    uint64_t born; /* On the clock of the records. */

    /* tracer.c: when to look at it, and to stop it. */
    bool is_known, is_runnable;
    uint8_t restarts;     /* How many stops in a row have made a call start again. */
    uint8_t spared_turns; /* It isn't stopped for these. */
    uint32_t looked_at, active_at, stat_read_at, clock_seen, memory_summary;

    /* cpu_time.c */
    bool is_new;     /* It began within the recording, and has had no sample. */
    bool was_missed; /* The queue had no room for a sample. */
    uint32_t cpu_time, weighed, weighed_in_kernel;
    uint32_t foreseen;     /* What its first sample carries for the time after its last. */
    int32_t runnable_time; /* Since its last stop. */

    uint32_t faults; /* When the mappings were last read. */
    uint32_t faults_at_sample;

    /* waits.c */
    bool wants_wait_stack, has_wait_stack, wait_is_old, has_ended;
    int32_t blocked_time, preempted_time; /* That the desk hasn't been told of. */
    uint32_t waits;                       /* Their count, up to the one that we know. */
    uint32_t wait_age, undisturbed_at;

    struct task_stat stat; /* As last read. */
    struct hold hold;
};

struct tracer {
    uint32_t now, period;
    bool has_one_cpu, wants_waits;
    bool wakes_agent; /* A record waits that it should see soon. */
};

extern struct tracer tracer;

/* Negative if `time` is yet to come. */
static inline int32_t tracer_since(uint32_t time)
{
    return (int32_t)(tracer.now - time);
}
