/* Between timehist.c, which prints a line for each switch, and timehist_summary.c. */
#pragma once

#include "host/view/sched/replay.h"
#include "host/view/sched/sched.h"

/* A stack may come after its switch, with a few records of other CPUs in between. */
enum { TIMEHIST_HELD_LINES = 64 };

struct timehist_thread {
    uint64_t left_at, woken_at; /* Since it last ran; 0 if unknown. */
    int left_cpu;
    char left_as;
    const struct stack *stack; /* That came ahead of its switch. */
    uint64_t last_line;        /* Its number, plus one; 0 once it has its stack. */

    uint64_t runs, run_time, min_run, max_run, migrations;
    double mean_run, squared_deviations;
    uint64_t sleep_time, io_time, preempted_time, delay_time;
};

struct timehist {
    struct replay replay;
    const struct timehist_style *style;
    FILE *file;
    struct buffer out, name;
    struct buffer lines[TIMEHIST_HELD_LINES]; /* By their numbers, in a circle. */
    uint64_t line_count;
    uint64_t from, to;    /* As asked for. */
    uint64_t first, last; /* The switches within that. */
    bool has_hidden_threads;
    bool has_migration_notes; /* Else a migration is a run on another CPU than the last. */
};

/* As in "worker[412/410]". Valid until the next call. */
const char *timehist_name(struct timehist *timehist, const struct replay_thread *thread);
/* Milliseconds with three decimals, and a space. `width` is that of the whole ones. */
void timehist_add_time(struct buffer *out, uint64_t nanoseconds, size_t width);
void timehist_add_summary(struct timehist *timehist);
