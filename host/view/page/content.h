/* What goes into a page: a JSON object, and columns of numbers for whatever is large. model.js
 * describes both. */
#pragma once

#include "host/view/common/amounts.h"
#include "host/view/common/paths.h"
#include "host/view/page/page.h"

enum page_column {
    COLUMN_PATH_RISE,
    COLUMN_PATH_FUNCTION,
    COLUMN_CELL_TICK,
    COLUMN_CELL_PATH,
    COLUMN_CELL_INSTRUCTION,
    COLUMN_CELL_SAMPLES,
    COLUMN_CELL_PERIOD,
    COLUMN_SLICE_SKIP,
    COLUMN_SLICE_LENGTH,
    COLUMN_SLICE_KIND,
    COLUMN_SLICE_CPU,
    COLUMN_SLICE_OTHER,
    COLUMN_SLICE_STACK,
    COLUMN_STACK_DEPTH,
    COLUMN_STACK_NAME,
    PAGE_COLUMNS,
};

struct page_content {
    const char *title;
    struct buffer json; /* An open object. */
    struct buffer columns[PAGE_COLUMNS];
    struct buffer fallback; /* Text, for where scripts don't run. */
};

/* Closes the object, writes the page and releases the content. */
bool page_content_write(struct page_content *content, FILE *out, struct error *error);

/* The samples of one track that have the same tick, path and instruction. */
struct page_cell {
    uint32_t tick, path, instruction;
    struct weight weight;
};

struct page_cells {
    struct page_cell *items;
    size_t count, capacity;
};

/* A profile's part in a page's paths. */
struct page_stacks {
    const struct profile *profile;
    struct path_node **paths; /* By row. */
};

/* If page_add_paths() is going to trim, adds each function's total with its callees, which trimming
 * would lose. */
void page_add_totals(struct page_content *content, const struct path_table *table,
                     const struct page_stacks *stacks, const struct shown_events *events);
/* Adds the functions and the paths. If there are too many paths, rare ones lose their middle
 * frames, and `stacks` are updated to match. Returns whether that happened. No path may be added to
 * the table afterwards. */
bool page_add_paths(struct page_content *content, struct path_table *table,
                    const struct page_stacks *stacks, size_t count);
/* Adds an item to the open array of tracks, and empties `cells`. `task` may be NULL. */
void page_add_track(struct page_content *content, size_t event, const struct task *task,
                    struct page_cells *cells);
/* Adds an item to the open array of events. */
void page_add_event(struct page_content *content, const struct profile *profile,
                    const struct event *event);
/* Adds an item to the open array of recordings: the board's facts, and the profile's notes. */
void page_add_facts(struct page_content *content, const struct profile *profile, const char *name,
                    const char *notes, bool trimmed);

/* Adds the member "heap", if the profile has one. */
void page_add_heap(struct page_content *content, const struct profile *profile);

/* Adds the member "schedule". `filter` may be NULL. */
void page_add_schedule(struct page_content *content, const struct delays *delays,
                       const struct filter *filter);

/* The annotated functions. Their lines are numbered together, from 1. */
struct page_listings {
    struct table by_symbol;
};

/* Runs objdump on each function, and adds the listings. */
void page_listings_init(struct page_listings *listings, struct page_content *content,
                        struct path_table *table, const struct profile *profile,
                        const struct page_options *options);
/* The number of a sampled instruction's line, or 0. */
uint32_t page_listings_find(const struct page_listings *listings, const struct frame *leaf);
void page_listings_deinit(struct page_listings *listings);
