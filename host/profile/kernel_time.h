/* Time in the kernel, from a sampler that can't tell where in it. It has a function and an object
 * of its own, with no code. */
#pragma once

#include "host/profile/stack_store.h"

static inline bool kernel_time_is_at(const struct frame *frame)
{
    return frame->kernel && frame->address == KERNEL_TIME_ADDRESS;
}

/* It holds KERNEL_TIME_ADDRESS. */
struct mapping kernel_time_mapping(struct resolver *resolver);
