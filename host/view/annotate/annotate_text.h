/* Annotated listings as text, in the layout of `perf annotate --stdio`. */
#pragma once

#include <stdio.h>

#include "host/view/common/shares.h"

/* Which functions are listed, and how. */
struct annotate_request {
    const struct annotate_options *options;
    struct share_style style;
    const char *symbol;   /* NULL for all that were hit. */
    double percent_limit; /* Leaves out the functions below it. */
    bool group, quiet;
};

struct symbol_list {
    const struct symbol **items;
    size_t count, capacity;
};

/* The functions that the request asks for, each once, hottest first and event by event. It fails if
 * the one that it names has no samples. */
bool annotate_choose(const struct profile *profile, const struct annotate_request *request,
                     struct symbol_list *symbols, struct error *error);
/* For each event or group, its functions, hottest first. */
bool annotate_print(FILE *file, const struct profile *profile,
                    const struct annotate_request *request, struct error *error);
