/* Where a recording of the kernel's allocators may have missed frees. Times are in nanoseconds. */
#pragma once

#include "host/base/buffer.h"

struct kmem_gaps {
    uint64_t count;
    uint64_t last_time;
    bool is_sampled; /* Its events were thinned, or recorded with a period: it is all gaps. */
    uint64_t whole_from, whole_to; /* The longest stretch without a gap; or 0. */
    uint64_t untraced_sites;       /* Whose blocks were handed out again with no free between. */
};

static inline bool kmem_gaps_any(const struct kmem_gaps *gaps)
{
    return gaps->count || gaps->is_sampled;
}

/* Appends lines of notes, if there is anything to say. */
void kmem_gaps_describe(const struct kmem_gaps *gaps, struct buffer *lines);
