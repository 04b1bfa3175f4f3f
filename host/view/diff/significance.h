/* Significance tests: how far two measurements of one share or one time may differ by sampling
 * error alone. The output calls this margin "noise". */
#pragma once

#include <stddef.h>

/* Sums of samples' periods and of their squares, for one function (`part`) and its event
 * (`all`). */
struct period_sums {
    double part, part_squares;
    double all, all_squares;
};

/* The critical value, in standard errors, for a false alarm rate of 1% over all `tests`. */
double significance_critical_z(size_t tests);
/* The largest difference between the two shares, from 0 to 1, that chance explains. */
double significance_share_margin(struct period_sums a, struct period_sums b, double critical_z);
/* The same for the two parts themselves, in their own unit. */
double significance_period_margin(struct period_sums a, struct period_sums b, double critical_z);
