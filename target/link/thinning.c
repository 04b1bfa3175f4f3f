#include "target/link/thinning.h"

bool thinning_keeps(struct thinning *thinning, unsigned level, uint64_t *period)
{
    uint64_t usual = thinning->usual_period ?: *period;

    thinning->usual_period = usual - (usual >> 4) + (*period >> 4);
    thinning->carried += *period;
    if (level && thinning->carried < thinning->step << level >> 8)
        return false;
    *period = thinning->carried;
    thinning->carried = 0;
    /* From a half to one and a half of the usual, so that no loop of the workload keeps step. */
    thinning->random = thinning->random * 1664525 + 1013904223;
    thinning->step = usual * (128 + (thinning->random >> 24));
    return true;
}
