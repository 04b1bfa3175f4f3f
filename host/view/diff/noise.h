/* How far two measurements of one share or one time may differ by the luck of sampling. */
#pragma once

#include <stddef.h>

/* Sums of the periods of samples, and of their squares. */
struct noise_sums {
    double part, part_squares;
    double all, all_squares;
};

/* The number of standard errors that chance exceeds once in a hundred times, in any of `tests`. */
double noise_factor(size_t tests);
/* The largest difference between the two shares, from 0 to 1, that chance explains. */
double noise_between_shares(struct noise_sums a, struct noise_sums b, double factor);
/* The same for the two parts themselves, in their own unit. */
double noise_between_parts(struct noise_sums a, struct noise_sums b, double factor);
