#include "target/link/thinning.h"

bool thinning_keeps(struct thinning *thinning, unsigned level, uint64_t *period)
{
    uint64_t usual = thinning->usual_period ?: *period;
    /* From a half to one and a half of the mean, so that no loop of the workload keeps step. */
    uint64_t threshold = (usual << level) * (128 + (thinning->random >> 24)) >> 8;

    thinning->usual_period = usual - (usual >> 4) + (*period >> 4);
    thinning->carried += *period;
    if (level && thinning->carried < threshold)
        return false;
    *period = thinning->carried;
    thinning->carried = 0;
    thinning->random = thinning->random * 1664525 + 1013904223;
    return true;
}
