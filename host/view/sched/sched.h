/* The tables of perf sched, and the picture of perf timechart. Each function reads the input. */
#pragma once

#include <stdio.h>

#include "host/input/input.h"

enum latency_key {
    LATENCY_MEAN,
    LATENCY_MAX,
    LATENCY_SWITCHES,
    LATENCY_RUNTIME,
    LATENCY_TID,
    LATENCY_KEYS,
};

struct latency_style {
    enum latency_key keys[LATENCY_KEYS];
    unsigned key_count;
    bool by_thread;   /* Else the threads of one name share a row. */
    bool as_old_perf; /* It leaves out what perf 6.1 overlooks. */
};

bool latency_style_sort(struct latency_style *style, const char *keys, struct error *error);
bool latency_print(FILE *file, struct input *input, const struct latency_style *style,
                   struct error *error);

struct timehist_style {
    bool summary_only, with_summary, wakeups, migrations, next, cpu_visual, state, stacks;
    uint64_t max_stack;
};

bool timehist_print(FILE *file, struct input *input, const struct timehist_style *style,
                    struct error *error);

struct map_style {
    bool compact; /* Only the CPUs that have switched, in the order in which they did. */
};

bool map_print(FILE *file, struct input *input, const struct map_style *style, struct error *error);

struct timechart_style {
    const char *output;
    const char *process;   /* Names and pids, or NULL. */
    const char *highlight; /* A name, or the least nanoseconds of a run; or NULL. */
    uint64_t width, threads;
    bool cpus_only, threads_only;
};

bool timechart_write(struct input *input, const struct timechart_style *style, struct error *error);
