/* The formats of `phost export`. Each has a file here and a row in host/cli/export_formats.c. */
#pragma once

#include <stdio.h>

#include "host/annotation/annotation.h"
#include "host/delays/delays.h"
#include "host/input/input.h"
#include "host/profile/notes.h"

struct export_options {
    bool counts_samples;       /* Otherwise samples count by their periods. */
    struct option_list labels; /* KEY=VALUE */
    struct annotate_options annotate;
    uint64_t deadline; /* Or 0. */
};

struct export_job {
    struct input *input;
    struct profile *profile;
    const struct export_options *options;
    const struct delays *delays; /* With the schedule, if the format and the recording have one. */
    FILE *file;
    struct buffer out;   /* What is still to be written to `file`. */
    struct buffer notes; /* See export_notes(). */
};

enum export_source {
    EXPORT_FROM_ROWS,          /* The profile is loaded first. */
    EXPORT_FROM_TIMED_SAMPLES, /* The same, and it keeps its timed samples. */
    EXPORT_FROM_INPUT,         /* The format runs the input, and fills the profile, by itself. */
};

enum {
    EXPORT_IS_BINARY = 1,
    EXPORT_CAN_COUNT = 2,  /* It has a use for `counts_samples`. */
    EXPORT_IS_PRIVATE = 4, /* It holds all that perf.data does, so only its owner may read it. */
    EXPORT_SHOWS_SCHEDULE = 8,
};

struct export_format {
    const char *name;
    const char *ending; /* Of its files. */
    const char *default_path;
    enum export_source source;
    unsigned traits; /* EXPORT_IS_BINARY and so on. */
    bool (*write)(struct export_job *job, struct error *error);
};

/* Reads all of the input, writes `path` and says on standard error what limits the profile. */
bool export_run(const struct export_format *format, struct input *input,
                const struct export_options *options, const char *path, struct error *error);

/* Fails if writing `path` would destroy the input. */
bool export_spares_input(const char *path, const char *input_path, struct error *error);

/* For the formats: keeps `job->out` small. A failed write is noticed when the file is closed. */
void export_drain(struct export_job *job);
/* For the formats: the lines of notes_gather(), which each of them must carry. Call it once. */
char *export_notes(struct export_job *job);
/* `name`, with " (filtered)" if filters left samples out. The caller frees it. */
char *export_title(const struct export_job *job, const char *name);
/* Whether an event's samples count by their periods. Some recorders give them all the period 0. */
bool export_weighs(const struct export_job *job, const struct event *event);

bool export_firefox(struct export_job *job, struct error *error);
bool export_folded(struct export_job *job, struct error *error);
bool export_perf(struct export_job *job, struct error *error);
bool export_perfetto(struct export_job *job, struct error *error);
bool export_pprof(struct export_job *job, struct error *error);
bool export_speedscope(struct export_job *job, struct error *error);
bool export_svg(struct export_job *job, struct error *error);
