/* What each thread and each CPU did, from the scheduler's records.
 *
 * A thread's life is a row of spans, in each of which it runs, is ready or is blocked. A CPU's is a
 * row of runs. Both are sorted and never overlap. Where records were lost they have a hole, so that
 * nothing is said of that time. */
#pragma once

#include "host/perfdata/sched_records.h"
#include "host/profile/sample.h"

/* Where wake-ups weren't recorded, a thread counts as blocked until it runs. */
enum span_state { SPAN_RUNNING, SPAN_READY, SPAN_BLOCKED, SPAN_UNKNOWN };

enum waker_kind { WAKER_UNKNOWN, WAKER_THREAD, WAKER_INTERRUPT };

/* Records of higher CPUs are ignored. */
enum { SCHEDULE_CPUS_MAX = 4096 };

struct sched_thread;

struct sched_span {
    uint64_t start, end;
    const struct stack *stack;        /* Of a blocked one, or the last wait's; may be NULL. */
    const struct sched_thread *waker; /* With WAKER_THREAD: whose wake-up ended a blocked one. */
    uint32_t site;     /* Equal for the waits at one place in the program; 0 without a stack. */
    int16_t cpu;       /* Where it ran; or of a ready one, where it ran next. May be NO_CPU. */
    int16_t priority;  /* As in struct sched_task. */
    uint8_t state;     /* enum span_state */
    uint8_t woken_by;  /* enum waker_kind */
    bool may_be_ready; /* Of a blocked one: the kernel didn't show that it wasn't preempted. */
    char letter;       /* Of a blocked one: its state, as in struct sched_record. */
};

/* A sample of the timer. */
struct sched_sample {
    uint64_t time, period; /* In nanoseconds. */
    const struct stack *stack;
};

struct sched_thread {
    unsigned index; /* In schedule.threads. */
    int32_t pid, tid;
    const char *comm;  /* Its last. */
    bool has_name;     /* Else `comm` is ":TID". */
    bool has_mappings; /* On a process's first thread. */
    bool has_exited;
    VEC(struct sched_span) spans;
    VEC(struct sched_sample) samples;

    /* As of the last record. */
    bool is_known; /* It is in schedule.known. */
    struct sched_span open;
    struct sched_span next_wait; /* What has come of a wait ahead of its switch. */
};

struct sched_run {
    uint64_t start, end;
    const struct sched_thread *thread; /* NULL while the CPU is idle. */
    int priority;
};

struct sched_interrupt {
    uint64_t start, end;
    const char *name; /* Equal names are one pointer. */
};

struct sched_gap {
    uint64_t start, end;
};

struct sched_cpu {
    VEC(struct sched_run) runs;
    VEC(struct sched_interrupt) interrupts; /* Only those that were long enough to be recorded. */

    /* As of the last record. */
    struct sched_run open;
    bool is_known; /* `open` is valid. */
    uint64_t last_time;
};

struct schedule {
    const struct recording *recording;
    struct sched_contents contents;
    const struct event *timer; /* Or NULL. */
    uint64_t start, end;
    uint64_t switches;
    VEC(struct sched_thread *) threads; /* A tid that was used again has several. */
    VEC(struct sched_cpu) cpus;
    VEC(struct sched_gap) gaps;

    /* If it is set, each span goes here as it ends, and no history is kept. */
    void (*take_span)(void *context, const struct sched_thread *thread,
                      const struct sched_span *span);
    void *context;

    struct sched_reader *reader;
    bool hides_preemption; /* Only a switch's stack tells whether its thread could run on. */
    struct table by_tid;
    VEC(struct sched_thread *) known; /* Those whose state is known. */
    struct arena arena;
    uint64_t known_since; /* The start, or the end of the last gap. */
    uint64_t gap_start;   /* Of one that goes on; else 0. */
};

/* NULL if the recording has no switches. */
struct schedule *schedule_create(const struct recording *recording);
void schedule_destroy(struct schedule *schedule);
/* In order of time: each recorded sample, whose stack must stay valid, and each other record. */
void schedule_take_sample(struct schedule *schedule, const struct resolved_sample *sample);
void schedule_take_record(struct schedule *schedule, const struct record *record);
/* Ends the open spans and runs at the last record. More records may follow. */
void schedule_flush(struct schedule *schedule);

/* False for a thread of the kernel. */
bool schedule_is_user_thread(const struct schedule *schedule, const struct sched_thread *thread);

/* In sorted items that open with a start and an end: the index of the first that ends after `time`.
 */
size_t schedule_index_after(const void *items, size_t count, size_t item_size, uint64_t time);

/* Goes through the spans, runs, interrupts or gaps that overlap the time from `from` to `to`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name to declare. */
#define schedule_each(item, v, from, to)                                              \
    for (const __typeof__(*(v)->items) *item =                                        \
             (v)->count ? (v)->items + schedule_index_after((v)->items, (v)->count,   \
                                                            sizeof *(v)->items, from) \
                        : NULL;                                                       \
         item && item < (v)->items + (v)->count && item->start < (to); item++)
/* NOLINTEND(bugprone-macro-parentheses) */
