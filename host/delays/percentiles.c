#include "host/delays/percentiles.h"

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static uint64_t at_per_mille(const time_list *sorted, unsigned per_mille)
{
    return sorted->count ? sorted->items[(sorted->count * per_mille + 999) / 1000 - 1] : 0;
}

struct percentiles percentiles_take(time_list *times)
{
    vec_sort(times, compare_times);

    struct percentiles result = {times->count,
                                 at_per_mille(times, 500),
                                 at_per_mille(times, 900),
                                 at_per_mille(times, 990),
                                 at_per_mille(times, 999),
                                 at_per_mille(times, 1000)};

    times->count = 0;
    return result;
}
