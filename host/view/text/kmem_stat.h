/* The kernel's slab and page allocators, in the layout of perf kmem stat. */
#pragma once

#include <stdio.h>

#include "host/analysis/kmem.h"
#include "host/input/input.h"
#include "host/profile/kmem_tally.h"
#include "host/view/text/gfp_names.h"

struct kmem_table_style {
    bool is_shown;
    struct kmem_sort_order order; /* Empty for the default. */
    uint64_t lines;               /* UINT64_MAX for all. */
};

struct kmem_style {
    bool shows[KMEM_ALLOCATORS];
    struct kmem_table_style tables[KMEM_ALLOCATORS][KMEM_GROUPINGS];
    bool live; /* The tables have only what was never freed. */
    bool raw_ip;
};

/* Reads the input, and prints. */
bool kmem_stat_print(FILE *file, struct input *input, const struct kmem_style *style,
                     struct error *error);

/* Between kmem_stat.c and kmem_text.c. */
struct kmem_stat {
    struct input *input;
    const struct kmem_style *style;
    struct kmem_reader *reader;
    struct kmem_tally tallies[KMEM_ALLOCATORS][KMEM_EVENTS];
    struct gfp_names flags;
    uint64_t unreadable;
    bool has_gaps; /* So that what was allocated, less what was freed, means nothing. */
};

void kmem_text_print(FILE *file, struct kmem_stat *stat, enum kmem_allocator allocator);
