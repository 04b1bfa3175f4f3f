/* A profile's rows, summed by sort keys: the lines of a report. It is a snapshot, for one event or
 * for the members of a group. */
#pragma once

#include "host/profile/call_tree.h"

enum { SORT_KEYS_MAX = 16 };

struct histogram_entry {
    const struct task *task;        /* These three are examples: only */
    const struct frame *frame;      /* what the sort keys say of them */
    int32_t cpu;                    /* holds for the whole entry. */
    struct weight *self, *children; /* One for each column. `children` includes `self`. */
};

struct sort_key {
    const char *name, *heading;
    void (*print)(struct buffer *out, const struct histogram_entry *entry);
};

struct sort_order {
    const struct sort_key *keys[SORT_KEYS_MAX];
    size_t count;
};

struct event_set {
    const struct event **events; /* One for each column; the first is sorted by. */
    size_t count;
};

struct histogram_options {
    struct sort_order order;
    bool children;
    const struct task *only_thread; /* Zooms; NULL for all. */
    const struct object *only_object;
};

struct histogram {
    const struct profile *profile;
    struct histogram_options options;
    struct event_set columns;
    struct weight *totals;                 /* What each column's shares are of. */
    VEC(struct histogram_entry *) entries; /* Heaviest first. */
};

enum call_order {
    CALLS_CALLEES, /* perf's `caller` order: down from the entry, or from the root to it. */
    CALLS_CALLERS, /* perf's `callee` order: from the entry up to the root. */
};

/* NULL gives comm,dso,sym. */
bool sort_order_parse(struct sort_order *order, const char *text, struct error *error);

/* The tables of a report: each event that has samples, or with `group` each group. Returns how
 * many. One free() of `*sets` releases them. */
size_t histogram_event_sets(const struct profile *profile, bool group, struct event_set **sets);

struct histogram *histogram_create(const struct profile *profile, struct event_set columns,
                                   const struct histogram_options *options);
void histogram_destroy(struct histogram *histogram);
/* The first column's calls under an entry, unsorted. It costs only that entry's rows. */
struct call_tree *histogram_calls(struct histogram *histogram, const struct histogram_entry *entry,
                                  enum call_order order);
