/* Waits for the kernel's locks, in the layout of perf lock contention. */
#pragma once

#include <stdio.h>

#include "host/input/input.h"

enum lock_column {
    LOCK_CONTENDED,
    LOCK_WAIT_TOTAL,
    LOCK_WAIT_MAX,
    LOCK_WAIT_MIN,
    LOCK_WAIT_MEAN,
    LOCK_COLUMNS,
};

struct lock_style {
    enum lock_column key, columns[LOCK_COLUMNS];
    unsigned column_count;
    bool by_thread, by_address; /* Else by caller. */
    bool stacks, quiet;
    uint64_t entries, max_stack, stack_skip;
    const char *types, *functions; /* Lists that choose among the waits, or NULL. */
};

/* Sets the columns from the values of --field and --key, and checks the types. */
bool lock_style_choose(struct lock_style *style, const char *fields, const char *key,
                       struct error *error);
/* Reads the input, and prints. */
bool lock_contention_print(FILE *file, struct input *input, const struct lock_style *style,
                           struct error *error);
