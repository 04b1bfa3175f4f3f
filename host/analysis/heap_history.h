/* How the heap went over time: its processes, each one's live bytes by stack, and the verdicts on
 * those. A block is entered once its end is known. */
#pragma once

#include "host/analysis/heap_blocks.h"
#include "host/analysis/heap_series.h"

struct heap_process {
    int32_t pid;
    uint64_t began, last_active; /* It last allocated then. */
    uint64_t exiting_since;      /* Or 0. */
    uint64_t resident, resident_since;
    struct heap_series_set series;
};

struct heap_history {
    struct heap_grid grid; /* Its step is 0 until it has begun. */
    uint64_t interval;
    bool has_gap;           /* Records were lost on the way. */
    struct table processes; /* By pid. */
    uint64_t resident;      /* Of them all. */
    struct heap_series_set all_series;
    struct heap_series resident_series;
    struct heap_trends suspects, levelled; /* Of the processes that have ended. */
    struct heap_unjudged not_judged;       /* The same. */
};

void heap_history_begin(struct heap_history *history, uint64_t time);
/* Comes before anything that happens at that time. */
void heap_history_advance(struct heap_history *history, uint64_t time);
/* A process that isn't known begins now. */
struct heap_process *heap_history_process(struct heap_history *history, int32_t pid, uint64_t now);
void heap_history_set_resident(struct heap_history *history, struct heap_process *process,
                               uint64_t bytes, uint64_t now);
/* Comes before the block is removed. */
void heap_history_end_block(struct heap_history *history, const struct heap_block *block,
                            uint64_t now);
/* Judges the process's stacks, removes its blocks, and frees it. */
void heap_history_end_process(struct heap_history *history, struct heap_process *process,
                              struct heap_blocks *blocks, uint64_t now);
/* Fills in the summary's trends and curves, as if all ended now. */
void heap_history_summarize(struct heap_history *history, const struct heap_blocks *blocks,
                            uint64_t now, struct heap_summary *summary);
void heap_history_move(struct heap_history *history, struct stack_store *store);
void heap_history_deinit(struct heap_history *history);
