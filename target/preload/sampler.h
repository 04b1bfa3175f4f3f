/* Chooses which allocations are sampled. A thread's allocated bytes are cut into strata of one
 * interval, and each stratum has a point at a random byte. A block stands for an interval for each
 * point in it, so its expected weight is its size. A block of an interval or more is always
 * sampled, and stands for itself.
 *
 * Thread-local storage is slow or missing on some boards, so a thread's count is found by its stack
 * pointer. Threads that share a count by chance sample just as fairly. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { LANE_BITS = 6 };

struct lane {
    _Alignas(64) size_t left; /* Bytes up to the point, or else to the stratum's end. */
    size_t after_point;
    bool is_before_point;
};

extern struct lane sampler_lanes[1 << LANE_BITS];

static inline struct lane *sampler_lane(uintptr_t sp)
{
    return &sampler_lanes[(uint32_t)(sp >> 16) * 0x9e3779b9U >> (32 - LANE_BITS)];
}

/* True if the block is certainly not sampled. Otherwise sampler_weigh() must follow. */
static inline __attribute__((always_inline)) bool sampler_passes(uintptr_t sp, size_t size)
{
    struct lane *lane = sampler_lane(sp);
    size_t left = lane->left;

    if (__builtin_expect(size >= left, false))
        return false;
    lane->left = left - size;
    return true;
}

/* The bytes that the block stands for; 0 if it isn't sampled. An `interval` of 0 samples none. */
size_t sampler_weigh(uintptr_t sp, size_t size, uint32_t interval);
/* Starts afresh, with random numbers of its own. */
void sampler_seed(uint32_t seed);
/* True with the probability part / whole. */
bool sampler_chance(size_t part, size_t whole);

#pragma GCC visibility pop
