/* A perf.data, capture or archive, from a path, a FIFO or standard input, with a pipeline over it.
 */
#pragma once

#include "host/analysis/schedule.h"
#include "host/base/file.h"
#include "host/pipeline/pipeline.h"

struct input {
    const char *name;
    struct recording *recording;
    struct pipeline *pipeline;
    unsigned threads; /* How many to keep busy. With several, a sink runs on another. */
    bool file_order;  /* Set before input_run() to take records as they are stored. */
    /* Set before input_run() to hear of progress now and then. `total` is 0 on a pipe. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
};

/* A NULL path is standard input if that is a pipe, else perf.data. The events are known on return.
 */
struct input *input_open(const char *path, const struct pipeline_options *options,
                         struct error *error);
/* Once. A cut file gives its whole records and a warning, and is no failure. */
bool input_run(struct input *input, const struct pipeline_sink *sink, struct error *error);
/* In place of input_run(): adds every sample to the profile. */
bool input_load_profile(struct input *input, struct profile *profile, struct error *error);
/* The same, and the schedule gets every record, whatever the filters say. */
bool input_load_schedule(struct input *input, struct profile *profile, struct schedule *schedule,
                         struct error *error);
/* All of the perf.data, if it was opened with `keeps_files`. */
const struct mapped_file *input_bytes(const struct input *input);
void input_close(struct input *input);
