/* The feature sections of a perf.data, to and from a struct recording.
 *
 * A section only describes the recording, so a damaged one gives what it can and is no failure:
 * a reading function just leaves its cursor failed. */
#pragma once

#include "host/perfdata/format.h"
#include "host/perfdata/recording.h"
#include "shared/cursor.h"

/* False for a feature that section_read() has no use for. */
bool section_is_read(unsigned feature);
void section_read(struct recording *recording, unsigned feature, struct cursor *in);
/* A size of 32 bits and that many bytes, as cleaned text. */
const char *section_string(struct recording *recording, struct cursor *in);
/* The same, for one that ends with a NUL and has no size. */
const char *section_text(struct recording *recording, struct cursor *in);
/* One entry of FEATURE_BUILD_ID, which in pipe mode is a record. */
void section_read_build_id(struct recording *recording, struct cursor *in);

/* Appends a standard section, or nothing if the recording has nothing for it. */
void section_write(const struct recording *recording, unsigned feature, struct buffer *bytes);
/* The attributes as a file states them. */
void section_write_attr(const struct recording *recording, const struct event *event,
                        struct buffer *out);

/* FEATURE_TRACING_DATA: the formats of tracepoints. */
void tracing_data_read(struct recording *recording, struct cursor *in);
void tracing_data_write(const struct recording *recording, struct buffer *out);

/* FEATURE_NUMA_TOPOLOGY, FEATURE_MEMORY_TOPOLOGY and FEATURE_CACHES. */
void topology_read_cpus(struct recording *recording, struct cursor *in);
void topology_read_memory(struct recording *recording, struct cursor *in);
void topology_read_caches(struct recording *recording, struct cursor *in);

/* FEATURE_SIMPLEPERF_FILE, FEATURE_SIMPLEPERF_FILE2 and FEATURE_HIPERF_SYMBOLS. */
void embedded_read_simpleperf(struct recording *recording, struct cursor *in);
void embedded_read_simpleperf2(struct recording *recording, struct cursor *in);
void embedded_read_hiperf(struct recording *recording, struct cursor *in);

/* FEATURE_PTARGET: what perf has no section for. Reading gives the compressed lean stacks. They
 * come last, and the writer's caller appends them. */
bool ptarget_section_read(struct recording *recording, struct cursor *in,
                          struct cursor *lean_stacks, struct error *error);
void ptarget_section_write(const struct recording *recording, uint64_t lean_stacks_size,
                           struct buffer *out);
