#include "host/analysis/heap_growth.h"

#include <math.h>
#include <sys/param.h>

enum {
    POINTS_LEAST = 12,
    /* A cache is worth a mention with this many intervals' worth of bytes, if it took at least this
     * fraction of the time to get the second half of them. */
    CACHE_INTERVALS = 8,
    CACHE_TIME_SHARE = 32,
};

static const double nanoseconds_an_hour = 3600e9;
static const double z_of_interval = 1.96;
/* In standard errors. Where blocks are also released, growth may be mere turnover, of which a
 * program has many stacks' worth, so that part of the error counts for more. */
static const double z_of_new = 2.5, z_of_released = 4, z_of_slowing = 2;

/* A leak grows with the work, so time after the last allocation says nothing against it. But a
 * process that is idle for most of its time has merely started up. */
bool heap_growth_window(const struct heap_grid *grid, uint64_t begin, uint64_t last_active,
                        uint64_t end, struct growth_window *window)
{
    begin = begin > grid->start ? begin : grid->start;
    if (end <= begin)
        return false;
    if (last_active < end && last_active >= begin + (end - begin) / 2)
        end = last_active;
    window->first = heap_grid_point(grid, begin);
    window->end = heap_grid_point(grid, end);
    window->middle = (window->first + window->end) / 2;
    window->middle_time = grid->start + window->middle * grid->step;
    window->end_time = end;
    return window->end >= window->first + POINTS_LEAST;
}

static double hours_of(const struct growth_window *window)
{
    return (double)(window->end_time - window->middle_time) / nanoseconds_an_hour;
}

/* It takes seven samples, and one in each third. */
double heap_growth_least_seen(const struct growth_window *window, double unit)
{
    enum { SAMPLES_EXPECTED = 16 };

    return SAMPLES_EXPECTED * unit / hours_of(window);
}

struct floor_curve {
    double bytes[HEAP_POINTS + 1];
    double mean_above; /* How far the live bytes are above it, in the second half. */
    double live_at_middle;
    double most_before; /* The most that was live in the first half. */
};

/* A block that is freed and made anew, a little larger, may be missing at a point by chance. That
 * would bring the floor down for all the time before. */
static void bridge_dips(uint64_t *bytes, const struct growth_window *window)
{
    for (size_t point = window->first + 1; point + 1 < window->end; point++)
        bytes[point] = MAX(bytes[point], MIN(bytes[point - 1], bytes[point + 1]));
}

static void find_floor(const struct heap_series *series, const struct growth_window *window,
                       struct floor_curve *floor)
{
    uint64_t bytes[HEAP_POINTS];

    heap_series_read(series, bytes);
    bridge_dips(bytes, window);
    floor->bytes[window->end] = (double)series->live;
    floor->live_at_middle = (double)bytes[window->middle];
    for (size_t point = window->end; point-- > window->first;) {
        floor->bytes[point] = fmin((double)bytes[point], floor->bytes[point + 1]);
        if (point >= window->middle)
            floor->mean_above += (double)bytes[point] - floor->bytes[point];
        else
            floor->most_before = fmax(floor->most_before, (double)bytes[point]);
    }
    floor->mean_above /= (double)(window->end - window->middle);
}

static double rise(const struct floor_curve *floor, size_t from, size_t to)
{
    return floor->bytes[to] - floor->bytes[from];
}

/* Whether `later` is less than `expected`, beyond what sampling explains. */
static bool falls_short(double later, double expected, double unit)
{
    return later + z_of_slowing * sqrt(unit * (later + expected)) < expected;
}

/* It must rise in each third of the second half, at no less than half the pace that it had. */
static bool keeps_pace(const struct floor_curve *floor, const struct growth_window *window,
                       double unit)
{
    size_t middle = window->middle, end = window->end, third = (end - middle) / 3;
    double first_third = rise(floor, middle, middle + third);
    double last_third = rise(floor, end - third, end);

    return first_third > 0 && rise(floor, middle + third, end - third) > 0 && last_third > 0 &&
           !falls_short(last_third, first_third / 2, unit) &&
           !falls_short(rise(floor, middle, end), rise(floor, (window->first + middle) / 2, middle),
                        unit);
}

static bool was_filled_slowly(const struct floor_curve *floor, const struct growth_window *window)
{
    size_t early = window->first + (window->end - window->first) / CACHE_TIME_SHARE + 1;
    double live = floor->bytes[window->end];

    return floor->bytes[early] < live / 2 &&
           floor->bytes[(window->middle + window->end) / 2] >= live / 2;
}

enum heap_growth heap_growth_judge(const struct heap_series *series,
                                   const struct growth_window *window, uint64_t interval,
                                   struct heap_trend *trend)
{
    struct floor_curve floor = {0};

    find_floor(series, window, &floor);

    double live = (double)series->live, late = (double)series->late.bytes;
    /* Old blocks may gain weight late, where the records of their thinning were lost. */
    double growth = fmin(rise(&floor, window->middle, window->end), late);

    /* The blocks from a gap have no stack, so a cache seems to fill anew as it replaces them. */
    if (window->has_gap)
        growth = fmin(growth, live - floor.most_before);

    /* What was live at the middle, and is no longer. */
    double released = fmax(late - (live - floor.live_at_middle), 0);
    /* The variance of a sum of its blocks, for each byte of that sum. */
    double unit = late > 0 ? series->late.variance / late : 0;
    double noise = z_of_new * sqrt(unit * late) + z_of_released * sqrt(unit * released);
    /* The last block may have come just before the end, or been just about to. */
    double margin = z_of_interval * sqrt(unit * (late + released)) + floor.mean_above +
                    fmin((double)series->late.largest, growth / 3);
    double hours = hours_of(window);

    *trend = (struct heap_trend){.task = series->task,
                                 .stack = series->stack,
                                 .live = series->live,
                                 .bytes_an_hour = growth / hours,
                                 .least = fmax(growth - margin, 0) / hours,
                                 .most = (growth + margin) / hours};
    if (growth > noise && growth > 4 * floor.mean_above && (released == 0 || growth > live / 8) &&
        keeps_pace(&floor, window, unit))
        return GROWTH_GOES_ON;
    return series->live / CACHE_INTERVALS >= interval && was_filled_slowly(&floor, window)
               ? GROWTH_LEVELS_OFF
               : GROWTH_NONE;
}
