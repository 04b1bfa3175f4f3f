#include "host/delays/cycles.h"

#include <sys/param.h>

#include "host/delays/percentiles.h"

enum {
    /* A wait for a lock, a page or a disk is the idle one only if it is this many times longer. */
    BUSY_WAIT_DISCOUNT = 32,
    PERIODIC_CYCLES_MIN = 6,
    /* Half of a periodic thread's intervals are within this fraction of their median. */
    PERIOD_TOLERANCE = 4,
    NEIGHBOURS = 3,
    /* In nanoseconds: how far a wake-up usually lags behind its timer, with room to spare. */
    JITTER = 300000,
};

struct site_time {
    uint32_t site;
    const struct stack *stack;
    uint64_t total, longest;
};

/* One long wait, such as at the start, says nothing of a thread's habits. */
static uint64_t score_of(const struct site_time *site)
{
    return site->total - site->longest + site->longest / 1024;
}

static struct site_time find_idle_site(const struct sched_thread *thread,
                                       struct activities *activities)
{
    struct table by_site = {0};
    struct arena arena = {0};
    struct site_time best = {0};

    vec_each(span, &thread->spans) {
        if (span->state != SPAN_BLOCKED || !span->stack)
            continue;

        const struct activity *activity = activity_of(activities, span->stack);
        bool is_busy =
            span->letter == 'D' || activity->wait == WAIT_LOCK || activity->kind == ACTIVITY_FAULT;
        uint64_t length = (span->end - span->start) / (is_busy ? BUSY_WAIT_DISCOUNT : 1);
        struct site_time *site = table_get(&by_site, span->site);

        if (!site) {
            site = arena_new(&arena, struct site_time);
            *site = (struct site_time){.site = span->site, .stack = span->stack};
            table_add(&by_site, span->site, site);
        }
        site->total += length;
        site->longest = MAX(site->longest, length);
        if (!best.stack || score_of(site) >= score_of(&best))
            best = *site;
    }
    table_deinit(&by_site);
    arena_deinit(&arena);
    return best;
}

static void end_cycle(struct cycles *cycles, struct cycle *open, bool is_cut)
{
    open->is_cut = is_cut;
    if (open->periods && open->end > open->start)
        vec_push(&cycles->list, *open);
    open->periods = 0;
}

static void cut_into_cycles(struct cycles *cycles, const struct sched_thread *thread,
                            uint32_t idle_site, bool sleeps_on_timer)
{
    struct cycle open = {0}; /* There is none while it has no periods. */

    vec_each(span, &thread->spans) {
        /* A wait whose stack is lost may have been the idle one. */
        if (span->start != open.end || (span->state == SPAN_BLOCKED && !span->site))
            end_cycle(cycles, &open, true);
        if (span->state == SPAN_BLOCKED && span->site == idle_site) {
            end_cycle(cycles, &open, false);
            open = (struct cycle){
                .start = span->end,
                .release = span->end,
                .wait_start = span->start,
                .cpu = NO_CPU,
                .periods = 1,
                .awaited_timer = sleeps_on_timer && span->woken_by != WAKER_THREAD,
            };
            if (span->priority != SCHED_UNKNOWN_PRIORITY)
                cycles->priority = span->priority;
        } else if (open.cpu == NO_CPU) {
            open.cpu = span->cpu;
        }
        open.end = span->end;
    }
    /* What a thread does on its way out is no cycle. */
    if (!thread->has_exited)
        end_cycle(cycles, &open, true);
}

struct spread {
    uint64_t median, deviation; /* The latter is the median distance from the former. */
};

static struct spread take_spread(time_list *times)
{
    size_t count = times->count;
    uint64_t median = percentiles_take(times).median;

    times->count = count;
    vec_each(time, times)
        *time = MAX(*time, median) - MIN(*time, median);
    return (struct spread){median, percentiles_take(times).median};
}

/* The first time after `time` that is a whole number of periods from `anchor`. */
static uint64_t next_on_grid(uint64_t anchor, uint64_t period, uint64_t time)
{
    return anchor > time ? anchor - (anchor - time - 1) / period * period
                         : anchor + ((time - anchor) / period + 1) * period;
}

/* When a wait was to end, by the grid of the cycles before it (-1) or after it (1). 0 if there are
 * too few, or they are on no common grid. */
static uint64_t predict_by_grid(const struct cycles *cycles, size_t index, int direction)
{
    uint64_t earliest = cycles->list.items[index].wait_start + JITTER / 3;
    uint64_t least = UINT64_MAX, most = 0, sum = 0;

    for (int distance = 1; distance <= NEIGHBOURS; distance++) {
        size_t other = index + (size_t)(direction * distance);

        if (other >= cycles->list.count)
            return 0;

        uint64_t time = next_on_grid(cycles->list.items[other].release, cycles->period, earliest);

        least = MIN(least, time);
        most = MAX(most, time);
        sum += time;
    }

    uint64_t median = sum - least - most;

    return MIN(median - least, most - median) < JITTER ? median : 0;
}

/* A loop sleeps either until a time on a grid, or for a fixed time. Where the two predictions
 * differ it gets the benefit of the doubt. */
static void find_due_time(struct cycles *cycles, size_t index, uint64_t usual_sleep,
                          bool sleeps_are_fixed)
{
    struct cycle *cycle = &cycles->list.items[index];
    uint64_t before = predict_by_grid(cycles, index, -1), after = predict_by_grid(cycles, index, 1);
    uint64_t due = MAX(before, after);
    bool keeps_grid = !sleeps_are_fixed && before && after && due - MIN(before, after) < JITTER;

    if (!keeps_grid)
        due = sleeps_are_fixed || before ? MAX(before, cycle->wait_start + usual_sleep) : 0;
    if (cycle->awaited_timer && due && due + JITTER < cycle->release)
        cycle->start = due;
    if (keeps_grid)
        cycle->periods += (unsigned)MIN(cycle_length(cycle) / cycles->period, UINT16_MAX);
}

static void find_period(struct cycles *cycles)
{
    time_list times = {0};

    for (size_t i = 1; i < cycles->list.count; i++)
        if (cycles->list.items[i - 1].end == cycles->list.items[i].wait_start)
            vec_push(&times, cycles->list.items[i].release - cycles->list.items[i - 1].release);

    bool are_enough = times.count + 1 >= PERIODIC_CYCLES_MIN;
    struct spread intervals = take_spread(&times);

    vec_each(cycle, &cycles->list)
        vec_push(&times, cycle->release - cycle->wait_start);

    struct spread sleeps = take_spread(&times);

    if (are_enough && intervals.deviation <= intervals.median / PERIOD_TOLERANCE)
        cycles->period = intervals.median;
    for (size_t i = 0; cycles->period && i < cycles->list.count; i++)
        find_due_time(cycles, i, sleeps.median, 2 * sleeps.deviation < intervals.deviation);
    vec_deinit(&times);
}

void cycles_find(struct cycles *cycles, const struct schedule *schedule,
                 const struct sched_thread *thread, struct activities *activities)
{
    struct site_time idle = find_idle_site(thread, activities);

    *cycles = (struct cycles){.idle_stack = idle.stack, .priority = SCHED_UNKNOWN_PRIORITY};
    if (thread->spans.count)
        cycles->priority = vec_last(&thread->spans)->priority;
    if (!idle.stack)
        return;
    /* Without wake-ups, the regular times are all there is to tell a wait from a delay. */
    cut_into_cycles(cycles, thread, idle.site,
                    !schedule->contents.has_wakeups ||
                        activity_of(activities, idle.stack)->wait == WAIT_TIMER);
    find_period(cycles);
}
