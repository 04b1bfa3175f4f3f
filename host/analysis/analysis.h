/* An analysis is a stage of the pipeline. It sees every record in order of time, and emits samples
 * of the events that it has derived. Filters and views treat those like any others. */
#pragma once

#include "host/profile/provenance.h"
#include "host/profile/stack_store.h"

/* What the pipeline does for an analysis. All of it is as of the last record fed. */
struct analysis_services {
    /* Passes a sample to the filters and the views. A filter may shorten one that lasts. */
    void (*emit)(void *context, struct resolved_sample *sample);
    /* Gives a sample the task and the stack of its record, which may be synthesized. It leaves both
     * NULL if the command has no use for samples. */
    void (*resolve)(void *context, struct resolved_sample *sample);
    const struct frame *(*kernel_frame)(void *context, uint64_t ip);
    void *context;
    struct provenance *provenance; /* Its filter is there only once `create` has returned. */
    const char *named_events;      /* The value of --event, or NULL. */
};

struct analysis_type {
    /* Adds its events to the recording and returns its state; or NULL, if the recording doesn't
     * hold what it needs. The services outlive it. */
    void *(*create)(struct recording *recording, const struct analysis_services *services);
    void (*destroy)(void *state);
    /* A recorded sample, whatever the filters say of it. Its task and stack may be kept. */
    void (*take_sample)(void *state, const struct resolved_sample *sample,
                        const struct thread *thread);
    /* Any record but a sample. */
    void (*take_record)(void *state, const struct record *record);
    /* Emits what is still open, as far as the last record. More records may follow. */
    void (*flush)(void *state);
    /* Moves the tasks and stacks that it keeps into another store, as theirs is about to be freed.
     */
    void (*move)(void *state, struct stack_store *store);
};
