#include "target/sources/perf/totals.h"

struct counts totals_of_event(const struct counters *counters, unsigned event)
{
    const struct targets *targets = counters->targets;
    struct counts total = counters->retired[event], one;

    for (unsigned i = 0; i < counters->count; i++)
        if (counters->items[i].event == event && counters_read(counters, &counters->items[i], &one))
            counts_add(&total, &one);
    /* A task's counter for one CPU is enabled wherever the task runs. Over all CPUs that is so many
     * times too long; over only some of them, waiting can't be told from being elsewhere. */
    if (targets->kind != TARGET_SYSTEM && counters_are_per_cpu(counters))
        total.enabled /= targets->cpu_count;
    if (total.enabled < total.running ||
        (targets->kind != TARGET_SYSTEM &&
         (targets->options->cpus || counters->events->items[event].confined)))
        total.enabled = total.running;
    return total;
}

uint64_t totals_scale(uint64_t value, uint64_t times, uint64_t over)
{
    uint64_t quotient = 0, rest = 0;

    if (over == 0 || over >> 63)
        return 0;
    /* Long multiplication by the bits of `times`, dividing as it goes. */
    for (int bit = 63; bit >= 0; bit--) {
        quotient = 2 * quotient + 2 * rest / over;
        rest = 2 * rest % over;
        if (times >> bit & 1) {
            rest += value % over;
            quotient += value / over + rest / over;
            rest %= over;
        }
    }
    return quotient + (2 * rest >= over);
}
