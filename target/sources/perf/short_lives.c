#include "target/sources/perf/short_lives.h"

#include <sys/param.h>

#include "target/sources/perf/totals.h"

enum {
    /* Less than these many periods, or than this fraction of the time, changes no share. */
    PERIODS_WORTH_TELLING = 16,
    SHARE_WORTH_TELLING = 50,
    /* A task has a clock on each CPU, and few short ones run on more CPUs than this. */
    CLOCKS_OF_TASK = 2,
};

/* At a low rate, those periods would be a long time. */
#define ALWAYS_WORTH_TELLING (100 * MILLISECOND)

static uint64_t exits, known_before, next_look;

void short_lives_note_exit(void)
{
    exits++;
}

uint64_t short_lives_take_weight(const struct counters *counters, unsigned timer, uint64_t period,
                                 uint64_t known, bool is_last)
{
    if (exits < PERIODS_WORTH_TELLING || (!is_last && kernel.now() < next_look))
        return 0;
    next_look = kernel.now() + SECOND;

    bool is_clock = event_is_clock(&counters->events->items[timer]);
    uint64_t counted = totals_of_event(counters, timer).value;
    /* A hypervisor's share of the CPU is counted too, and is none of the workload's. */
    uint64_t weight = MIN(MAX(counted, known) - known, exits * period * CLOCKS_OF_TASK);

    if (weight <
            MIN(PERIODS_WORTH_TELLING * period, is_clock ? ALWAYS_WORTH_TELLING : UINT64_MAX) ||
        weight < (known - known_before) / SHARE_WORTH_TELLING)
        return 0;
    exits = 0;
    known_before = known + weight;
    return weight;
}
