/* The options of every command that reads samples. A command lists its own group first, where
 * perf's command of that name gives a letter another meaning. */
#pragma once

#include "host/input/input.h"

struct input_options {
    const char *path;
    struct pipeline_options pipeline;
};

extern const struct input_options input_defaults;
/* -i. Values: struct input_options. */
extern const struct option_spec input_specs[];
/* --symfs, -k, --kallsyms, --inline, -v and the like. Values: struct pipeline_options. */
extern const struct option_spec symbol_specs[];
/* -C, -c, -d, -S, --pid, --tid, --time, --event. Values: struct filter_options. */
extern const struct option_spec filter_specs[];

/* A malformed filter is a usage error. */
bool filter_options_check(const struct filter_options *filter, struct error *error);
/* For a command that shows threads, and no samples. */
bool filter_options_check_threads(const struct filter_options *filter, struct error *error);
/* The value of --deadline, in nanoseconds. `text` is NULL if it wasn't given. */
bool deadline_option_parse(const char *text, uint64_t *deadline, struct error *error);
