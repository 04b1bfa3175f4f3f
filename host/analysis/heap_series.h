/* Live bytes by stack, at HEAP_POINTS points in time at most. When time outgrows the points, every
 * second one is dropped. */
#pragma once

#include "host/profile/heap_summary.h"
#include "host/profile/stack_store.h"

/* Point k is at the time `start + k * step`. */
struct heap_grid {
    uint64_t start, step;
};

/* The live blocks that a stack allocated in the second half of its process's time. */
struct late_blocks {
    uint64_t bytes, largest;
    double variance; /* Of `bytes`, by sampling. */
};

struct heap_series {
    const struct task *task; /* Of one of its blocks. */
    const struct stack *stack;
    int64_t changes[HEAP_POINTS + 1]; /* Since the point before. */
    /* Left to the user. */
    uint64_t live;
    struct late_blocks late;
};

/* A zeroed one is empty. */
struct heap_series_set {
    struct table by_stack;
};

/* The first point that isn't before `time`; HEAP_POINTS if there is none. */
size_t heap_grid_point(const struct heap_grid *grid, uint64_t time);

/* Adds bytes, or takes them back, at the points from `first` up to, but not including, `end`. */
static inline void heap_series_add(struct heap_series *series, size_t first, size_t end,
                                   int64_t bytes)
{
    series->changes[first] += bytes;
    series->changes[end] -= bytes;
}

void heap_series_read(const struct heap_series *series, uint64_t bytes[static HEAP_POINTS]);
/* For a grid whose step has doubled. */
void heap_series_coarsen(struct heap_series *series);

struct heap_series *heap_series_of(struct heap_series_set *set, const struct task *task,
                                   const struct stack *stack);
void heap_series_set_coarsen(struct heap_series_set *set);
void heap_series_set_move(struct heap_series_set *set, struct stack_store *store);
/* Fills in the summary's curves of stacks, and that of their sum. */
void heap_series_set_summarize(const struct heap_series_set *set, struct heap_summary *summary);
void heap_series_set_deinit(struct heap_series_set *set);
