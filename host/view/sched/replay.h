/* Plays a recording's switches and wake-ups to one of perf's tables. Those count by perf's rules,
 * record by record, and so don't use the spans of host/analysis/schedule.h. */
#pragma once

#include "host/input/input.h"
#include "host/perfdata/sched_notes.h"
#include "host/perfdata/sched_records.h"

/* A tid that was used again has several. Each CPU has an idle task of its own, with the tid 0. */
struct replay_thread {
    int32_t pid, tid, parent; /* The parent's tid, or -1. */
    const char *comm;         /* Equal names are one pointer. */
    bool has_name, has_exited;
    unsigned renames;
    uint64_t epoch;
    void *state; /* The table's. It starts as `state_size` zeros. */
};

struct replay_cpu {
    struct replay_thread *idle;
    struct replay_thread *current; /* NULL if unknown, */
    uint64_t last_switch;          /* and then 0. */
};

struct replay_switch {
    uint64_t time;
    uint64_t since; /* When `prev` got the CPU; 0 if that is unknown. */
    int cpu;
    struct replay_thread *prev, *next; /* Either may be NULL. */
    const struct sched_record *record;
};

struct replay {
    /* Set by the table. Any of the functions but the first may be NULL. */
    void (*take_switch)(void *context, const struct replay_switch *change);
    /* `current` may be NULL. */
    void (*take_wakeup)(void *context, const struct record *record, struct replay_thread *current,
                        struct replay_thread *woken);
    void (*take_note)(void *context, const struct record *record, struct replay_thread *current,
                      struct replay_thread *subject, const struct sched_note *note);
    void (*take_gap)(void *context, const struct record *record);
    /* Records were lost since the thread was last heard of, so its state is in doubt. */
    void (*forget)(void *state);
    /* Of a thread that leaves its CPU. It comes just before the switch or just after. */
    void (*take_stack)(void *context, struct replay_thread *thread,
                       const struct resolved_sample *sample);
    void *context;
    size_t state_size;
    bool ignores_waking; /* As `perf sched latency` 6.1 does. */

    struct input *input;
    struct sched_contents contents;
    VEC(struct replay_thread *) threads; /* Without the idle tasks. */
    VEC(struct replay_cpu) cpus;

    struct filter *filter;
    struct sched_reader *reader;
    struct tracepoints *formats;
    enum sched_record_kind wakeup_kind;
    struct table by_tid;
    struct arena arena;
    uint64_t epoch; /* Rises at each gap. */
};

/* Fails if the input has no switches. */
bool replay_init(struct replay *replay, struct input *input, struct error *error);
bool replay_run(struct replay *replay, struct error *error);
/* Says what the recording lacks, and what was lost or filtered out. */
void replay_print_notes(const struct replay *replay);
void replay_deinit(struct replay *replay);

/* By --comms, --pid and --tid. */
bool replay_shows_thread(const struct replay *replay, const struct replay_thread *thread);
/* By --cpu and --time. With a `length`, which may be NULL, it cuts that to the time asked for. */
bool replay_covers(const struct replay *replay, int cpu, uint64_t time, uint64_t *length);
bool replay_shows_cpu(const struct replay *replay, int cpu);
