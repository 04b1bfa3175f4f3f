/* A histogram's entries with their call trees, as lines that fold.
 *
 * A node's children are worked out when they first come into sight, one level at a time, so that a
 * key costs what it shows and not the whole tree. Nodes are known by keys that outlive the
 * histogram: the cursor and the folds stay as they were when it is replaced. */
#pragma once

#include "host/profile/histogram.h"

struct outline_node {
    struct outline_node *parent;         /* NULL for an entry. */
    size_t position;                     /* Among its siblings. */
    const struct histogram_entry *entry; /* At its root. */
    const struct frame *frame;
    struct weight *total, *self; /* By column. */
    uint64_t key;
    unsigned indent;
    bool is_caller; /* Of its parent; else a callee. */
    bool can_open;
    bool sole; /* All of its parent's calls. It opens with the parent, and isn't indented. */

    bool has_found_children;
    struct outline_node **children;
    size_t child_count;
    struct outline_path *paths;
    size_t path_count;
};

struct outline_options {
    enum call_order order; /* An entry with nothing in that direction shows the other. */
    size_t sort_column;
    double percent_limit;
    const char *search; /* Shows only the entries whose name holds it. */
};

/* A zeroed one is empty. */
struct outline {
    const struct histogram *histogram;
    struct outline_options options;
    size_t row_count; /* The profile may have grown since the histogram was made. */
    VEC(const struct histogram_entry *) entries; /* Those that are shown. */
    struct outline_node **roots;                 /* One for each, made on demand. */
    struct outline_node *cursor;                 /* NULL without entries. */
    bool all_open, by_symbol;
    struct table toggled; /* The keys of the nodes that aren't as they would be by default. */
    struct arena arena;
};

/* The old histogram may be gone by now. NULL shows nothing. */
void outline_show(struct outline *outline, const struct histogram *histogram,
                  const struct outline_options *options);
void outline_deinit(struct outline *outline);

/* Of the lines that aren't folded away; NULL past either end. */
struct outline_node *outline_first(struct outline *outline);
struct outline_node *outline_last(struct outline *outline);
struct outline_node *outline_next(struct outline *outline, struct outline_node *node);
struct outline_node *outline_previous(struct outline *outline, struct outline_node *node);

bool outline_is_open(const struct outline *outline, const struct outline_node *node);
void outline_set_open(struct outline *outline, struct outline_node *node, bool open);
/* The node and all below it. */
void outline_open_deep(struct outline *outline, struct outline_node *node);
void outline_set_all_open(struct outline *outline, bool open);
