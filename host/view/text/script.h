/* Samples as text, one after the other, in the layout of perf script or a line a frame. */
#pragma once

#include <stdio.h>

#include "host/pipeline/pipeline.h"
#include "host/view/text/script_fields.h"

enum script_clock { TIME_AS_RECORDED, TIME_SINCE_START, TIME_SINCE_PREVIOUS };

struct script_style {
    struct script_fields fields;
    enum script_clock clock;
    uint64_t max_stack;    /* 0 for all. */
    uint64_t record_types; /* A bit for each type of the kernel's other records to show. */
    unsigned threads;
    bool has_inlines; /* As the pipeline's `inlines`. */
    bool hide_chains, nanoseconds, full_source_paths;
    bool lines, show_unresolved;
    bool latency;      /* The narrower columns of ftrace's latency format. */
    bool names_data;   /* Of page faults. It needs the pipeline's `follows_data`. */
    bool show_repeats; /* Also the events whose samples repeat recorded ones. */
};

struct script;

struct script *script_create(FILE *file, const struct recording *recording,
                             struct pipeline *pipeline, const struct script_style *style);
/* Writes what is still buffered. */
void script_destroy(struct script *script);
/* Prints what a pipeline gives it. */
struct pipeline_sink script_sink(struct script *script);
