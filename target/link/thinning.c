#include "target/link/thinning.h"

uint32_t thinning_forget(struct thinning *thinning)
{
    uint32_t passed = thinning->passed;

    thinning->carried = thinning->step = thinning->passed = 0;
    return passed;
}

bool thinning_keeps(struct thinning *thinning, unsigned factor, uint64_t *period)
{
    uint64_t usual = thinning->usual_period ?: *period;

    thinning->usual_period = usual - (usual >> 4) + (*period >> 4);
    thinning->carried += *period;
    if (factor > 1 && thinning->carried < thinning->step * factor >> 8) {
        thinning->passed++;
        return false;
    }
    *period = thinning->carried;
    thinning_forget(thinning);
    /* From a half to one and a half of the usual, so that no loop of the workload keeps step. */
    thinning->random = thinning->random * 1664525 + 1013904223;
    thinning->step = usual * (128 + (thinning->random >> 24));
    return true;
}
