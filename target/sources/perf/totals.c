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
