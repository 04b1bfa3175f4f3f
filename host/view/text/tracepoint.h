/* A tracepoint sample's fields, printed by the format that the recording holds for it. */
#pragma once

#include "host/pipeline/pipeline.h"

struct tracepoints;

/* Formats are read when they are first needed, so the recording may still grow. With a pipeline,
 * which may be NULL, kernel addresses in the fields get their names. */
struct tracepoints *tracepoints_create(const struct recording *recording,
                                       struct pipeline *pipeline);
void tracepoints_destroy(struct tracepoints *tracepoints);

/* Appends one line's worth of clean text. */
void tracepoints_describe(struct tracepoints *tracepoints, struct buffer *out,
                          const struct event *event, const uint8_t *raw, size_t size);
/* Appends the event's own field names, with commas. False if it has no format. */
bool tracepoints_field_names(struct tracepoints *tracepoints, struct buffer *out,
                             const struct event *event);
