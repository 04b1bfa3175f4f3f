/* Tells a leak from a cache, by how a stack's live bytes went in the second half of its process's
 * time. It goes by their floor: at each point, the least that they ever are from there on. So what
 * is given back at any later time never counts as growth. docs/heap.md has the rules. */
#pragma once

#include "host/analysis/heap_series.h"

enum heap_growth { GROWTH_NONE, GROWTH_LEVELS_OFF, GROWTH_GOES_ON };

/* The part of the grid in which a process was active. */
struct growth_window {
    size_t first, middle,
        end; /* Points. The series's `live` takes the place of the one at `end`. */
    uint64_t middle_time, end_time;
    bool has_gap;
};

/* False if the process's time is too short for the grid. `last_active` is when it last allocated.
 */
bool heap_growth_window(const struct heap_grid *grid, uint64_t begin, uint64_t last_active,
                        uint64_t end, struct growth_window *window);
/* In bytes an hour: a steady leak of this pace is nearly always a suspect. `unit` is the weight of
 * a sample. */
double heap_growth_least_seen(const struct growth_window *window, double unit);
/* The series must have its `live` and `late`. Fills in `trend`, unless the result is GROWTH_NONE.
 */
enum heap_growth heap_growth_judge(const struct heap_series *series,
                                   const struct growth_window *window, uint64_t interval,
                                   struct heap_trend *trend);
