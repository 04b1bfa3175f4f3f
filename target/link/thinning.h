/* Chooses which samples a slow link carries. The weight of the others goes into the periods of
 * those that stay, and a sample's chance is in proportion to its own weight, so shares stay true.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One for each event; zeroed at first. */
struct thinning {
    uint64_t carried, usual_period;
    uint64_t step; /* In 256ths: the weight to pass over, before the factor multiplies it. */
    uint32_t random;
    uint32_t passed; /* The samples whose weight is carried. */
};

/* Keeps about one sample in `factor`, and gives that one its new period. */
bool thinning_keeps(struct thinning *thinning, unsigned factor, uint64_t *period);
/* For a hole in the recording: what follows it says nothing of what came before, and so must not
 * get its weight. Returns how many samples are given up. */
uint32_t thinning_forget(struct thinning *thinning);
