/* The report of a profile, as perf's text or as JSON: a table for each event or group, with call
 * graphs, and then the warnings. */
#pragma once

#include <stdio.h>

#include "host/profile/histogram.h"
#include "host/view/text/call_graph.h"
#include "host/view/text/thread_counts.h"

/* Those before COLUMN_SAMPLES are shares. The kernel's and the user's add up to COLUMN_SELF. */
enum column_kind {
    COLUMN_CHILDREN,
    COLUMN_SELF,
    COLUMN_KERNEL,
    COLUMN_USER,
    COLUMN_SAMPLES,
    COLUMN_PERIOD,
    COLUMN_SIZE,
    COLUMN_KEY,
};

struct report_column {
    enum column_kind kind;
    const struct sort_key *key;
    size_t width; /* 0 to fit the contents. */
};

enum { REPORT_COLUMNS_MAX = COLUMN_KEY + SORT_KEYS_MAX };

struct report_style {
    struct histogram_options histogram;
    struct report_column columns[REPORT_COLUMNS_MAX];
    size_t column_count;
    struct graph_style graph;
    enum call_order call_order;
    double min_percent;
    const char *separator;    /* NULL for none. */
    const char *symbol_part;  /* Shows only symbols whose name holds it. NULL for all. */
    const char *memory_order; /* With --mem-mode, its sort keys as text; else NULL. */
    unsigned threads;
    bool group, hide_unresolved;
    bool hierarchy; /* Needs the columns of numbers before those of the keys. */
    bool quiet;     /* No comment lines. */
};

void report_print_text(FILE *file, const struct profile *profile, const struct report_style *style);
/* `threads` may be NULL. */
void report_print_json(FILE *file, const struct profile *profile, const struct report_style *style,
                       const struct thread_counts *threads);

/* What both forms agree on. */
bool report_is_large_enough(const struct report_style *style, const struct histogram *histogram,
                            const struct histogram_entry *entry);
bool report_shows(const struct report_style *style, const struct histogram *histogram,
                  const struct histogram_entry *entry);
bool report_has_calls(const struct report_style *style, const struct histogram *histogram,
                      const struct histogram_entry *entry);
/* The calls to print under an entry, or NULL if there are none. */
struct call_tree *report_calls(const struct report_style *style, struct histogram *histogram,
                               const struct histogram_entry *entry, struct graph_heading *heading);
