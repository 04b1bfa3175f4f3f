/* What made a cycle longer than the thread's usual one. */
#pragma once

#include "host/delays/explain.h"

/* The causes of cycles that were on time, summed. */
struct usual_cycle {
    struct causes causes;
    unsigned count;
};

/* A stretch of a thread's life that took too long. Its three parts add up to its length. */
struct division {
    struct causes causes; /* Each with only its time beyond the usual; sorted. */
    uint64_t small;       /* Other such time, in parts too small to blame. */
    uint64_t usual;
};

/* Takes over `all`, the causes of the whole stretch. `usual` may have no cycles. */
struct division excess_divide(struct causes *all, const struct usual_cycle *usual, unsigned periods,
                              uint64_t sample_period);
