/* The threads whose time is being accounted for, in a table of fixed size. */
#pragma once

#include "shared/thread_time.h"
#include "target/sources/perf/off_cpu/sample_pool.h"
#include "target/targets.h"

/* Beside enum run_state. */
enum { THREAD_UNKNOWN = THREAD_STATES, THREAD_ENDED };

/* Short waits that the desk hasn't been told of. One of them, chosen with a chance in proportion to
 * its length, lends its stack to all, which keeps each stack's expected share true. */
struct wait_reservoir {
    uint64_t time;
    uint32_t switches;
    pooled_sample sample;
};

struct watched_thread {
    int process, id; /* The id is 0 in a free entry. */
    uint64_t born;
    uint64_t since;                    /* Its time up to here is told, or is in the next two. */
    uint64_t unsampled[THREAD_STATES]; /* Running time also waits here for its sample. */
    struct wait_reservoir waits[THREAD_RUNNING];
    pooled_sample wait; /* The stack of the wait that goes on. */
    uint16_t next, cpu;
    uint8_t state;
    bool is_followed;    /* The desk gets its SWITCH records, and keeps its time. */
    bool desk_follows;   /* The desk still thinks so. */
    bool was_sampled;    /* Its sample has come, and the record of that switch is next. */
    bool is_unseen;      /* No record has told its state yet. */
    bool snapshot_tried; /* For this wait. */
    bool end_is_told;
};

/* Entries from `threads_end()` on have never been used. */
extern struct watched_thread threads[TASKS_MAX];

struct watched_thread *threads_end(void);
struct watched_thread *threads_find(int id);
/* A zeroed entry with that id, or NULL if the table is full. */
struct watched_thread *threads_add(int id);
void threads_remove(struct watched_thread *thread);
