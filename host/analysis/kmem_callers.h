/* Who asked for the kernel's memory. */
#pragma once

#include "host/analysis/analysis.h"
#include "host/perfdata/kmem_records.h"

typedef const struct frame *kernel_frame_fn(void *context, uint64_t ip);

/* A page's tracepoint names no caller, so this is the first in the sample's call chain that isn't
 * the allocator's own. It is 0 if the chain doesn't get that far. */
uint64_t kmem_page_call_site(const struct recording *recording, const struct record *sample,
                             kernel_frame_fn *kernel_frame, void *context);
/* Changes a copy of an allocation's record so that its stack begins with the call. `chain` holds
 * its call chain from then on. */
void kmem_start_at_call_site(const struct recording *recording, struct record *copy,
                             uint64_t call_site, struct buffer *chain);
