/* How to print counts. `phost stat` takes these too, and passes them on to the agent. */
#pragma once

#include "shared/options.h"

enum { STAT_RUNS_MAX = 100 };

struct stat_options {
    uint64_t interval, repeats;
    const char *separator;
    bool no_scale, ignored;
};

extern const struct option_spec stat_specs[];

/* Returns what is wrong, or NULL. */
const char *stat_options_check(const struct stat_options *options);
