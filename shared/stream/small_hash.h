/* The hash of the codec's tables. Both ends use it, so it is part of the stream's format. */
#pragma once

#include <stdint.h>

static inline __attribute__((always_inline)) uint32_t small_hash(uint32_t hash, uint32_t word)
{
    hash = (hash ^ word) * 0x9e3779b1U;
    return hash ^ hash >> 15;
}
