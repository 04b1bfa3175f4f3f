#include "host/view/diff/significance.h"

#include <math.h>

static const double false_alarm_rate = 0.01;

/* Bonferroni's correction, with the normal distribution's tail inverted by bisection. */
double significance_critical_z(size_t tests)
{
    double tail = false_alarm_rate / (double)(tests ? tests : 1);
    double low = 0, high = 10;

    while (high - low > 1e-6) {
        double middle = (low + high) / 2;

        if (erfc(middle / M_SQRT2) / 2 > tail)
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* Kish's effective sample size: samples of unequal weight tell less than as many equal ones. */
static double effective_count(struct period_sums sums)
{
    return sums.all * sums.all / sums.all_squares;
}

/* The variance of a ratio of sums. It is larger than the binomial one where a function's own
 * samples are the heavy ones, as with a few long waits among many short ones. */
static double ratio_variance(struct period_sums sums)
{
    double share = sums.part / sums.all;
    double others = sums.all_squares - sums.part_squares;

    return ((1 - share) * (1 - share) * sums.part_squares + share * share * others) /
           (sums.all * sums.all);
}

/* A z-test of two proportions, with a continuity correction for small recordings. */
double significance_share_margin(struct period_sums a, struct period_sums b, double critical_z)
{
    if (a.all == 0 || b.all == 0)
        return 1;

    double count_a = effective_count(a), count_b = effective_count(b);
    double pooled = (a.part / a.all * count_a + b.part / b.all * count_b) / (count_a + count_b);
    double step = 1 / count_a + 1 / count_b;
    double variance = fmax(pooled * (1 - pooled) * step, ratio_variance(a) + ratio_variance(b));

    return critical_z * sqrt(fmax(variance, 0)) + step / 2;
}

/* The number of samples is taken to be a Poisson variable, so the variance of their sum is the sum
 * of their squares. The continuity correction is half a sample. */
double significance_period_margin(struct period_sums a, struct period_sums b, double critical_z)
{
    double step = fmax(a.all_squares / fmax(a.all, 1), b.all_squares / fmax(b.all, 1));

    return critical_z * sqrt(a.part_squares + b.part_squares) + step / 2;
}
