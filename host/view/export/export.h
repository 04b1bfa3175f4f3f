/* The formats of `phost export`. Each has a row in export_formats and a file of its own. */
#pragma once

#include <stdio.h>

#include "host/profile/annotation.h"

struct export_options {
    bool by_period;            /* Where a format has one number a stack: periods, not samples. */
    struct option_list labels; /* KEY=VALUE */
    struct annotate_options annotate;
};

struct export_job {
    struct input *input;
    struct profile *profile;
    const struct export_options *options;
    FILE *file;
    struct buffer out; /* What is still to be written to `file`. */
};

enum export_source {
    EXPORT_FROM_ROWS,    /* The profile is loaded, */
    EXPORT_FROM_MOMENTS, /* with its moments. */
    EXPORT_FROM_INPUT,   /* The format runs the input, and fills the profile, by itself. */
};

struct export_format {
    const char *name;
    const char *ending; /* Of its files. */
    const char *default_path;
    enum export_source source;
    bool binary;
    bool (*write)(struct export_job *job, struct error *error);
};

/* Ends with a zeroed row. */
extern const struct export_format export_formats[];

/* By name; without one, by the ending of `path`; without either, the page. */
const struct export_format *export_format_find(const char *name, const char *path,
                                               struct error *error);
/* Reads all of the input, writes `path` and says on standard error what limits the profile. */
bool export_run(const struct export_format *format, struct input *input,
                const struct export_options *options, const char *path, struct error *error);

/* Fails if writing `path` would destroy the input. */
bool export_spares_input(const char *path, const char *input_path, struct error *error);
/* Says on standard error what limits a profile, with `prefix` before each line. */
void export_report_limits(const struct profile *profile, const char *prefix);

/* For the formats: keeps `job->out` small. A failed write is noticed when the file is closed. */
void export_drain(struct export_job *job);

bool export_firefox(struct export_job *job, struct error *error);
bool export_folded(struct export_job *job, struct error *error);
bool export_perf(struct export_job *job, struct error *error);
bool export_pprof(struct export_job *job, struct error *error);
bool export_speedscope(struct export_job *job, struct error *error);
bool export_svg(struct export_job *job, struct error *error);
