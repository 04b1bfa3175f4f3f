/* A tracepoint sample's fields, read by the format that the recording holds for it. */
#pragma once

#include "host/perfdata/record.h"

struct tracepoints;

/* The name of the kernel's function that holds an address, and its start; or NULL. */
typedef const char *kernel_function_fn(void *context, uint64_t address, uint64_t *start);

/* Formats are read when they are first needed, so the recording may still grow. `find_function`,
 * which may be NULL, names the kernel addresses in the fields. */
struct tracepoints *tracepoints_create(const struct recording *recording,
                                       kernel_function_fn *find_function, void *context);
void tracepoints_destroy(struct tracepoints *tracepoints);

/* Appends the fields of a sample that has raw data, as one line's worth of clean text. */
void tracepoints_describe(struct tracepoints *tracepoints, struct buffer *out,
                          const struct record *sample);
/* Where a sample's raw data has a number. The size is 0 if there is no such field. */
struct tracepoint_field {
    uint16_t offset, size;
};

struct tracepoint_field tracepoints_find_field(struct tracepoints *tracepoints,
                                               const struct event *event, const char *name);
/* False also if the sample is too short for it. */
bool tracepoint_has(const struct record *sample, struct tracepoint_field field);
/* Without its sign; 0 unless the sample has it. */
uint64_t tracepoint_number(const struct recording *recording, const struct record *sample,
                           struct tracepoint_field field);
/* Appends the event's own field names, with commas. False if it has no format. */
bool tracepoints_field_names(struct tracepoints *tracepoints, struct buffer *out,
                             const struct event *event);
