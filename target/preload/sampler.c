#include "target/preload/sampler.h"

struct lane sampler_lanes[1 << LANE_BITS];
static uint32_t counter;

/* A hash of a counter, so that threads which race for it come to no harm. */
static uint32_t random_below(uint32_t limit)
{
    uint32_t bits = counter += 0x9e3779b9;

    bits = (bits ^ bits >> 16) * 0x85ebca6b;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35;
    return (uint32_t)((uint64_t)(bits ^ bits >> 16) * limit >> 32);
}

size_t sampler_weigh(uintptr_t sp, size_t size, uint32_t interval)
{
    struct lane *shared = sampler_lane(sp), lane = *shared;
    size_t weight = 0;

    if (!interval) {
        shared->left = SIZE_MAX;
        return 0;
    }
    if (size >= interval)
        return size;
    while (size >= lane.left) {
        size -= lane.left;
        if (lane.is_before_point) {
            weight += interval;
            lane.left = lane.after_point;
        } else {
            lane.left = random_below(interval) + 1;
            lane.after_point = interval - lane.left;
        }
        lane.is_before_point = !lane.is_before_point;
    }
    lane.left -= size;
    *shared = lane;
    return weight;
}

void sampler_seed(uint32_t seed)
{
    counter ^= seed * 0x85ebca6b;
    for (struct lane *lane = sampler_lanes; lane < sampler_lanes + (1 << LANE_BITS); lane++) {
        lane->left = 0;
        lane->is_before_point = false;
    }
}

bool sampler_chance(size_t part, size_t whole)
{
    for (; whole >> 31; whole >>= 1)
        part >>= 1;
    return random_below((uint32_t)whole) < part;
}
