/* Prints a call tree in perf's layouts. It knows nothing of where the tree came from. */
#pragma once

#include "host/profile/call_tree.h"

enum graph_mode {
    GRAPH_ABSOLUTE, /* "graph": shares of the total. */
    GRAPH_FRACTAL,  /* Shares of the parent. */
    GRAPH_FLAT,
    GRAPH_FOLDED,
    GRAPH_NONE,
};

enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

struct graph_style {
    enum graph_mode mode;
    enum graph_value value;
    double min_percent;
    uint64_t max_branches; /* Under one node; 0 for all. */
};

/* The report's entry under which a tree is printed. */
struct graph_heading {
    uint64_t total;      /* The period that absolute shares are of. */
    struct weight entry; /* The weight of the line above. */
    /* A function that the line above names first, which the graph needn't repeat. Or NULL. */
    const struct frame *named;
};

/* False if everything under this heading is too small, so that its tree needn't be built. */
bool call_graph_may_show(const struct graph_style *style, const struct graph_heading *heading);
/* Grows, prunes and sorts the tree, as call_graph_print() does. */
void call_graph_arrange(struct call_tree *tree, const struct graph_style *style, uint64_t total);
/* Takes a tree that has only its paths, and changes it. */
void call_graph_print(struct buffer *out, struct call_tree *tree, const struct graph_style *style,
                      const struct graph_heading *heading);
