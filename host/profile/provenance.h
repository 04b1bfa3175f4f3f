/* How a profile's samples were obtained, and what was lost or filtered out on the way. The pipeline
 * owns it and keeps it up to date. */
#pragma once

#include "host/profile/call_gaps.h"
#include "host/profile/filter.h"
#include "host/profile/kmem_gaps.h"

struct record_counts {
    uint64_t lost, lost_records; /* By the LOST and LOST_SAMPLES records. */
    uint64_t throttles, unknown_ids, out_of_order, malformed;
    VEC(struct weight) unfiltered; /* By event. perf's shares are of these. */
};

struct heap_summary;

struct provenance {
    struct record_counts counts;
    struct filter *filter; /* NULL if it would let every sample through. */
    struct resolver *resolver;
    const struct kmem_gaps *kmem;    /* NULL unless the recording has the kernel's allocations. */
    const struct heap_summary *heap; /* NULL unless the recording is of --heap. */
    const struct call_gaps *calls;   /* NULL unless the recording has probed calls. */
    bool keeps_callers;              /* False if the options cut every stack down to its leaf. */
};
