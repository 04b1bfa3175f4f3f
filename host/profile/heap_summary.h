/* What the heap analysis knows beyond its samples: how the heap went over time, and which stacks
 * keep growing. It is as of the pipeline's last flush. Times are the recording's, in nanoseconds.
 */
#pragma once

#include "host/profile/stacks.h"
#include "shared/heap_record.h"

enum { HEAP_POINTS = 256, HEAP_CURVES = 8 };

/* Live bytes at each point in time. */
struct heap_curve {
    const struct stack *stack;
    uint64_t bytes[HEAP_POINTS];
};

/* One process's live bytes from one stack. */
struct heap_trend {
    const struct task *task;
    const struct stack *stack;
    uint64_t live;
    /* The growth in the second half of the process's time, and its 95% confidence interval. */
    double bytes_an_hour, least, most;
};

struct heap_unjudged {
    /* Those that had live blocks at their end, but too little of the time for a verdict. */
    uint64_t processes, live;
    /* In the others, a slower leak has too few samples to be told from chance. */
    double bytes_an_hour;
};

struct heap_trends {
    struct heap_trend *items;
    size_t count, capacity;
};

/* The processes of one name whose heaps are missing, wholly or in part, for one reason. */
struct heap_omission {
    enum heap_uncovered_reason reason;
    char comm[16];
    int32_t pid;    /* Of one of them. */
    uint64_t since; /* The earliest. */
    uint64_t processes;
};

struct heap_omissions {
    struct heap_omission *items;
    size_t count, capacity;
};

struct heap_summary {
    uint64_t start, end; /* Of the part of the recording that was asked for. */
    uint64_t live_time, peak_time;
    uint64_t live, peak, allocated;
    uint64_t resident;    /* The processes' RSS at `live_time`. */
    uint64_t unconfirmed; /* Left out of `live`, since their release may have been lost. */
    uint64_t brief;       /* Allocated, but of no known lifetime, and so left out of `peak`. */

    struct heap_omissions not_covered; /* Earliest first. */
    struct heap_unjudged not_judged;

    struct heap_trends suspects; /* Fastest first. */
    struct heap_trends levelled; /* They grew, and then stopped or slowed. Largest first. */

    /* The points lie `step` apart, from `start` on. */
    uint64_t step;
    size_t point_count, curve_count;
    struct heap_curve curves[HEAP_CURVES]; /* Of the stacks that held most, largest first. */
    struct heap_curve whole_curve, resident_curve;
};
