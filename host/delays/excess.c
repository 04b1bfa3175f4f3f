#include "host/delays/excess.h"

#include <sys/param.h>

#include "host/base/memory.h"

/* To be blamed, a cause has this share of the excess, and its kind that one. */
#define CAUSE_SHARE 0.02
#define KIND_SHARE 0.1
/* And if only samples tell it from the usual work, it has more than one. */
#define SAMPLES_MIN 1.5

static bool is_sampled(const struct cause *cause)
{
    return cause_is_running(cause) || cause->kind == CAUSE_FAULTS;
}

static double sum_sampled(const struct causes *causes)
{
    double sum = 0;

    vec_each(cause, &causes->list)
        sum += is_sampled(*cause) ? (double)(*cause)->time : 0;
    return sum;
}

/* Which function a few samples hit is chance, but the time that the thread ran is exact. So
 * together the sampled causes get no more than that time's excess. */
static double find_excesses(const struct causes *all, const struct usual_cycle *usual,
                            double usual_factor, double *excesses)
{
    double sampled = 0, total = 0;
    double sampled_max = MAX(sum_sampled(all) - usual_factor * sum_sampled(&usual->causes), 0);

    for (size_t i = 0; i < all->list.count; i++) {
        const struct cause *cause = all->list.items[i];
        const struct cause *like = causes_find(&usual->causes, cause);

        excesses[i] = MAX((double)cause->time - (like ? usual_factor * (double)like->time : 0), 0);
        sampled += is_sampled(cause) ? excesses[i] : 0;
    }
    for (size_t i = 0; i < all->list.count; i++) {
        if (is_sampled(all->list.items[i]) && sampled > sampled_max)
            excesses[i] *= sampled_max / sampled;
        total += excesses[i];
    }
    return total;
}

struct division excess_divide(struct causes *all, const struct usual_cycle *usual, unsigned periods,
                              uint64_t sample_period)
{
    double *excesses = memory_alloc(all->list.count + 1, sizeof *excesses);
    double of_kind[CAUSE_KINDS] = {0}, largest = 0, total = 0;
    struct division division = {0};
    uint64_t length = 0, blamed = 0;

    /* If catching up would explain it all, the loop didn't catch up. */
    for (int tries = (int)MIN(periods, 2); tries >= 0 && total <= 0; tries--) {
        unsigned cycles = tries == 2 ? periods : (unsigned)tries;

        total =
            find_excesses(all, usual, usual->count ? (double)cycles / usual->count : 0, excesses);
    }
    for (size_t i = 0; i < all->list.count; i++) {
        of_kind[all->list.items[i]->kind] += excesses[i];
        largest = MAX(largest, excesses[i]);
        length += all->list.items[i]->time;
    }
    for (size_t i = 0; i < all->list.count; i++) {
        const struct cause *cause = all->list.items[i];
        bool is_large = excesses[i] >= CAUSE_SHARE * total &&
                        of_kind[cause->kind] >= KIND_SHARE * total &&
                        (!is_sampled(cause) || excesses[i] >= SAMPLES_MIN * (double)sample_period);

        if (excesses[i] > 0 && (is_large || excesses[i] >= largest)) {
            struct cause *kept = causes_find_or_add(&division.causes, cause);

            cause_merge(kept, cause, excesses[i] / (double)cause->time);
            blamed += kept->time;
        }
    }
    causes_sort(&division.causes);
    division.usual = length - MIN(MAX((uint64_t)total, blamed), length);
    division.small = length - MIN(division.usual + blamed, length);
    causes_deinit(all);
    free(excesses);
    return division;
}
