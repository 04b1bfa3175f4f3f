#include "target/commands/stat_runs.h"

#include "shared/scale.h"
#include "shared/sparse.h"
#include "shared/stat_options.h"

/* A row for each event's counts, and one for the elapsed times. */
static SPARSE uint64_t values[EVENTS_MAX + 1][STAT_RUNS_MAX];
static SPARSE struct {
    uint64_t enabled, running;
} sums[EVENTS_MAX];
static unsigned runs;

void stat_runs_add(const struct stat_totals *run, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        values[i][runs] = run->counts[i].value;
        sums[i].enabled += run->counts[i].enabled;
        sums[i].running += run->counts[i].running;
    }
    values[count][runs++] = run->elapsed;
}

/* The mean's standard error is at most the mean itself, so the root is found by counting. */
static uint32_t find_mean(const uint64_t *row, uint64_t *mean)
{
    uint64_t sum = 0, squares = 0;
    uint32_t spread = 0;

    for (unsigned i = 0; i < runs; i++)
        sum += row[i];
    *mean = scale_by(sum, 1, runs);
    for (unsigned i = 0; i < runs; i++) {
        uint64_t value = row[i] * runs;
        uint64_t distance =
            scale_by(value > sum ? value - sum : sum - value, STAT_WHOLE_SPREAD, sum);

        squares += distance * distance;
    }
    squares = scale_by(squares, 1, (uint64_t)runs * (runs - 1));
    while (spread < STAT_WHOLE_SPREAD && spread * (spread + 1) < (uint32_t)squares)
        spread++;
    return spread;
}

uint32_t stat_runs_average(struct stat_totals *totals, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        struct stat_count *mean = &totals->counts[i];

        mean->spread = find_mean(values[i], &mean->value);
        mean->enabled = scale_by(sums[i].enabled, 1, runs);
        mean->running = scale_by(sums[i].running, 1, runs);
    }
    return find_mean(values[count], &totals->elapsed);
}
