/* A pipeline over a recording that is still being received. Any command can have one: it passes
 * what its receiver's `record` function gets to live_input_feed(). */
#pragma once

#include "host/pipeline/pipeline.h"

struct live_input {
    const struct pipeline_options *options;
    /* Called once, before the first record, when the events are known and `pipeline` exists. */
    void (*start)(void *context, const struct recording *recording);
    /* Called for each record, before it is fed to the sink that this returns. NULL skips it. */
    const struct pipeline_sink *(*choose_sink)(void *context, const struct record *record);
    void *context;
    struct pipeline *pipeline; /* NULL until the first record. */
};

/* Fails only at the first record, if the options don't suit the recording. `lean` may be NULL. */
bool live_input_feed(struct live_input *input, struct recording *recording, const void *bytes,
                     size_t size, const struct lean_stack *lean, struct error *error);
void live_input_deinit(struct live_input *input);
