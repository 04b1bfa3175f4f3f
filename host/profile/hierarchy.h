/* A histogram in levels: by the first sort key, each of those entries by the second, and so on. */
#pragma once

#include "host/profile/histogram.h"

struct hierarchy_node {
    const struct histogram_entry *entry;
    struct hierarchy_node *first_child, *next_sibling; /* Heaviest first. */
};

struct hierarchy {
    struct histogram *levels[SORT_KEYS_MAX]; /* levels[i] is summed by the first i + 1 keys. */
    size_t depth;
    struct hierarchy_node root; /* It has no entry. */
    struct arena arena;
};

void hierarchy_init(struct hierarchy *hierarchy, const struct profile *profile,
                    struct event_set columns, const struct histogram_options *options);
void hierarchy_deinit(struct hierarchy *hierarchy);
