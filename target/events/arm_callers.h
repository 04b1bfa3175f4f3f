/* After a return probe, the ARM kernel resumes the caller in ARM state, even if that is Thumb code.
 * These look for whatever could give an ARM function such a caller. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A loaded segment of a program. */
struct arm_segment {
    const uint8_t *bytes;
    uint32_t size, address;
};

/* Whether it refers to the function by anything but ARM's BL: by a call from Thumb code, by a jump,
 * which passes on the jumper's caller, or by taking its address. */
bool arm_segment_may_give_thumb_caller(const struct arm_segment *segment, uint32_t function);
