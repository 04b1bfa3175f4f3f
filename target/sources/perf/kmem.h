/* The events of `record --kmem`: every allocation and every free of the kernel's slab and page
 * allocators. The desk pairs them up, so none of them is thinned. */
#pragma once

#include "target/events/event.h"

/* Says why, and returns false, if the kernel lacks them. */
bool kmem_add_events(struct event_list *events);
