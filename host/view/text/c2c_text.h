/* Contended cache lines, in the layout of perf c2c report. */
#pragma once

#include <stdio.h>

#include "host/profile/cachelines.h"
#include "host/view/text/call_graph.h"

/* A choice of --display. */
struct c2c_display {
    const char *name, *title;
    const char *heading[2];
    access_set contention;
};

enum node_detail { NODES_LISTED, NODES_WITH_SHARES, NODES_WITH_CPUS };

struct c2c_style {
    const struct c2c_display *display;
    const char *coalesce; /* As it was given. */
    enum node_detail node_detail;
    struct graph_style graph;
    enum call_key call_key;
    bool calls_outward; /* A graph starts at the sampled function. */
    bool full_symbols, shows_source;
};

/* NULL if there is none of that name. */
const struct c2c_display *c2c_display_find(const char *name);

/* The three blocks of totals. */
void c2c_print_totals(FILE *file, const struct cachelines *lines, const struct c2c_style *style);
/* The table of lines, and that of each line's uses. */
void c2c_print_tables(FILE *file, const struct cachelines *lines, const struct c2c_style *style);

/* Between c2c_totals.c and c2c_tables.c. */
#define LOADS_PAST_LAST_LEVEL                                                               \
    (ACCESSES(LOADS_LOCAL_RAM) | ACCESSES(LOADS_REMOTE_RAM) | ACCESSES(LOADS_REMOTE_HITM) | \
     ACCESSES(LOADS_REMOTE_HIT))
void c2c_add_banner(struct buffer *out, int indent, const char *title);
