/* What a thread's time went on, summed by like causes. */
#pragma once

#include "host/analysis/schedule.h"
#include "host/delays/activity.h"

enum cause_kind {
    CAUSE_PREEMPTED,   /* It was ready while `task` ran. */
    CAUSE_IDLE_CPU,    /* It was ready while its CPU was idle. */
    CAUSE_LOCK,        /* `task`, if it is known, released it. */
    CAUSE_OTHER_TASK,  /* Any other wait that `task` ended. */
    CAUSE_SLEEP,       /* A wait that no thread is known to have ended. */
    CAUSE_FAULTS,      /* Running or waiting. */
    CAUSE_SYSTEM_CALL, /* Running in one. */
    CAUSE_KERNEL,      /* Running elsewhere in the kernel. */
    CAUSE_INTERRUPTS,
    CAUSE_OWN_CODE,
    CAUSE_UNSAMPLED, /* Running, with no sample to say where. */
    CAUSE_UNEXPLAINED,
    CAUSE_KINDS,
};

struct stack_time {
    const struct stack *stack;
    const struct activity *activity;
    uint64_t time;
};

struct cause;

/* A zeroed one is empty. */
struct causes {
    VEC(struct cause *) list;
    struct table by_key; /* Until it is sorted. */
};

struct cause {
    /* Like causes agree in these, though tasks only by their names, and frames by their functions.
     */
    enum cause_kind kind;
    const struct sched_thread *task; /* Or NULL. */
    const char *detail;              /* The system call, the interrupt, or why it is unexplained. */
    const struct frame *function;    /* Of the thread's own stack; or NULL. */

    int priority;     /* Of `task`. */
    bool is_inverted; /* That is lower than the real-time priority of the thread that was ready. */
    bool is_last_holder;    /* `task` may have got the lock only towards the end. */
    bool may_be_interrupts; /* They weren't recorded, so they may be part of its time. */
    uint64_t time;
    /* The thread's own; but those of `task` if that ran in its place. */
    VEC(struct stack_time) stacks;
    const struct frame *busiest; /* The function with most of their time, once it is sorted. */
    /* Of a wait: what `task` did meanwhile. Without wake-ups, who ran on the CPU meanwhile. */
    struct causes inner;
};

/* The cause that is like `pattern`, which the second adds if it is new. */
struct cause *causes_find(const struct causes *causes, const struct cause *pattern);
struct cause *causes_find_or_add(struct causes *causes, const struct cause *pattern);
/* Adds a cause's time, stacks and inner causes to those of another, each multiplied by `factor`. */
void cause_merge(struct cause *into, const struct cause *from, double factor);
/* Puts the longest first at every level, and sums stacks of the same functions. Nothing can be
 * added afterwards. */
void cause_sort(struct cause *cause);
void causes_sort(struct causes *causes);
void cause_deinit(struct cause *cause);
void causes_deinit(struct causes *causes);

/* The same for all like causes. */
uint64_t cause_key(const struct cause *cause);
bool cause_is_like(const struct cause *one, const struct cause *other);

/* Whether the thread was on its CPU, so that only samples divide the time. */
static inline bool cause_is_running(const struct cause *cause)
{
    return cause->kind == CAUSE_SYSTEM_CALL || cause->kind == CAUSE_KERNEL ||
           cause->kind == CAUSE_OWN_CODE || cause->kind == CAUSE_UNSAMPLED;
}
