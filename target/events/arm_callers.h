/* After a return probe, the ARM kernel resumes the caller in ARM state, even if that is Thumb code.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the ARM function at that offset of a segment seems to have only ARM callers. Calls by
 * pointer and from other files can't be seen. So where the system has Thumb code, a function with
 * no direct call, such as main() or a thread's, is taken to be called from there. */
bool arm_callers_are_arm(const uint8_t *code, size_t size, size_t function, bool system_has_thumb);
