/* The kernel's memory by call site, from the tracepoints of its allocators. For the slab allocator
 * it derives these events, whose periods are bytes, and the same for pages:
 *
 *   slab-live         allocated in the recording, and not freed by its end
 *   slab-unconfirmed  the same, but the free may be missing from the recording
 *   slab-allocated    every allocation
 */
#pragma once

#include "host/analysis/analysis.h"
#include "host/perfdata/kmem_records.h"

extern const struct analysis_type kmem_analysis;

enum kmem_event { KMEM_LIVE, KMEM_UNCONFIRMED, KMEM_ALLOCATED, KMEM_EVENTS };

/* False unless the sample is of one of the derived events, as this analysis made it. */
bool kmem_sample_read(const struct resolved_sample *sample, enum kmem_event *event,
                      struct kmem_record *allocation);
