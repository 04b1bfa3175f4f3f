/* The flags register is the surest sign of a signal's frame on an x86 stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline bool may_be_x86_flags(uint64_t word)
{
    /* In user code: the bits that are always the same, and the first that it doesn't have. */
    enum { FIXED_FLAGS = 0x22a, FIXED_FLAGS_VALUE = 0x202, FLAGS_END = 1 << 22 };

    return word < FLAGS_END && (word & FIXED_FLAGS) == FIXED_FLAGS_VALUE;
}
