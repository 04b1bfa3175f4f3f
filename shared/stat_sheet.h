/* Counts in the layouts of perf stat, which both ends print. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A spread is the standard error of a mean, in these parts of it. */
enum { STAT_WHOLE_SPREAD = 10000 };

struct stat_count {
    const char *name;
    uint32_t type; /* These two are the event's, as in perf_event_attr. */
    uint64_t config;
    uint64_t value, enabled, running;
    uint32_t spread;
    bool is_unsupported;
};

struct stat_sheet {
    int fd;
    int error;             /* The first errno. Nothing is written after it. */
    const char *separator; /* NULL for columns. */
    unsigned runs;         /* With more than one, counts are means and have spreads. */
    unsigned count;
    struct stat_count *counts;
};

/* Scales up a count that had to share the PMU. */
void stat_count_scale(struct stat_count *count);
bool stat_count_is_clock(const struct stat_count *count);
/* Times are in nanoseconds. */
void stat_sheet_print_totals(struct stat_sheet *sheet, const char *title, uint64_t elapsed,
                             uint32_t elapsed_spread);
void stat_sheet_begin_intervals(struct stat_sheet *sheet);
/* What was counted in the `elapsed` before `time`. */
void stat_sheet_print_interval(struct stat_sheet *sheet, uint64_t time, uint64_t elapsed);
