/* Whether each change is significant, and whether it fails --fail-above or --fail-slower. */
#include <math.h>

#include "host/perfdata/attr.h"
#include "host/profile/unknown_time.h"
#include "host/view/diff/coverage.h"
#include "host/view/diff/diff.h"
#include "host/view/diff/significance.h"

/* The smallest change that a reader looks for, in points or in per cent of the total. */
static const double min_change = 1;

struct judge {
    const struct diff_options *options;
    double critical_z; /* In standard errors. */
    double lost_ratio[SIDES];
};

static bool measures_time(const struct event *event)
{
    return event->traits.unit == UNIT_NANOSECONDS || attr_is_cycles(&event->attr) ||
           (event->attr.type == PERF_TYPE_HARDWARE &&
            (uint32_t)event->attr.config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

/* Chooses the events that --fail-slower checks: clocks and cycles, or all events if neither was
 * recorded. */
static void choose_timed_events(struct diff *diff)
{
    bool has_time = false;

    vec_each(event, &diff->events)
        has_time |= measures_time(event->event[AFTER]);
    vec_each(event, &diff->events)
        event->is_timed = !has_time || measures_time(event->event[AFTER]);
}

/* A function too small to pass a limit, even with all its samples on one side, can raise no false
 * alarm, so it doesn't count among the tests. */
static size_t count_tests(const struct diff *diff)
{
    const struct diff_options *options = &diff->options;
    double limit = options->above.is_set ? options->above.limit : min_change;
    size_t tests = options->by_time ? diff->events.count : 0;

    if (options->slower.is_set)
        limit = fmin(limit, fmin(min_change, options->slower.limit));
    vec_each(event, &diff->events)
        vec_each(row, &event->rows)
            tests += row->share[BEFORE] + row->share[AFTER] > limit;
    return tests;
}

static struct period_sums sums_of(const struct diff_event *event, const struct diff_row *row,
                                  enum diff_side side)
{
    return (struct period_sums){(double)row->weight[side].period, row->squares[side],
                                (double)event->total.weight[side].period,
                                event->total.squares[side]};
}

static void compute_margins(const struct judge *judge, const struct diff_event *event,
                            struct diff_row *row)
{
    struct period_sums before = sums_of(event, row, BEFORE), after = sums_of(event, row, AFTER);

    row->share_margin = 100 * significance_share_margin(before, after, judge->critical_z);
    /* Either side's lost samples would have added to its time. */
    row->period_margin =
        significance_period_margin(before, after, judge->critical_z) +
        fmax(before.part * judge->lost_ratio[BEFORE], after.part * judge->lost_ratio[AFTER]);
}

/* A share also grows where another function got faster, which is no fault of this one. */
static enum diff_finding gate_share(const struct diff_options *options,
                                    const struct diff_event *event, const struct diff_row *row)
{
    double limit = options->above.limit;

    if (!options->above.is_set || row->share_change <= limit)
        return DIFF_PASSES;
    if (!options->by_time || row->verdict == DIFF_GREW)
        return row->share_change > row->share_margin ? DIFF_FAILS : DIFF_UNSURE;
    return diff_percent(&event->total, row->period_change) > limit ? DIFF_UNSURE : DIFF_PASSES;
}

/* A function must also grow by enough of the total time. Otherwise, in a long recording, a tiny
 * function could fail the gate. */
static enum diff_finding gate_time(const struct diff_options *options,
                                   const struct diff_event *event, const struct diff_row *row)
{
    double limit = options->slower.limit;
    double of_total = diff_percent(&event->total, row->period_change);

    if (!options->slower.is_set || !options->by_time || !event->is_timed ||
        100 * row->period_change <= limit * (double)row->weight[BEFORE].period ||
        of_total <= fmin(min_change, limit))
        return DIFF_PASSES;
    if (row->verdict == DIFF_GREW)
        return DIFF_FAILS;
    return of_total > limit ? DIFF_UNSURE : DIFF_PASSES;
}

/* Returns whether it regressed. */
static bool judge_row(const struct judge *judge, const struct diff_event *event,
                      struct diff_row *row)
{
    compute_margins(judge, event, row);

    double change = judge->options->by_time ? row->period_change : row->share_change;
    double margin = judge->options->by_time ? row->period_margin : row->share_margin;

    row->verdict = change > margin    ? DIFF_GREW
                   : -change > margin ? DIFF_SHRANK
                                      : DIFF_NOT_SIGNIFICANT;
    /* Unknown time counts in the total, but is no function that could be at fault. */
    if (row->function && unknown_time_is_at(row->function->frame))
        return false;
    row->above = gate_share(judge->options, event, row);
    row->slower = gate_time(judge->options, event, row);
    return diff_regressed(row);
}

static enum diff_outcome outcome_of(const struct diff *diff)
{
    const struct diff_options *options = &diff->options;

    if (!options->above.is_set && !options->slower.is_set)
        return DIFF_UNGATED;
    if (diff->regressions)
        return DIFF_FAILED;
    if (!diff->events.count || (options->slower.is_set && !options->by_time))
        return DIFF_UNDECIDED;
    vec_each(event, &diff->events)
        if (!options->slower.is_set && event->is_timed && event->total.verdict == DIFF_GREW)
            return DIFF_SLOWER;
    return DIFF_PASSED;
}

void diff_judge(struct diff *diff)
{
    struct judge judge = {
        &diff->options,
        significance_critical_z(count_tests(diff)),
        {coverage_lost_ratio(diff->profiles[BEFORE]), coverage_lost_ratio(diff->profiles[AFTER])}};

    choose_timed_events(diff);
    vec_each(event, &diff->events) {
        diff->regressions += judge_row(&judge, event, &event->total);
        vec_each(row, &event->rows)
            diff->regressions += judge_row(&judge, event, row);
    }
    diff->outcome = outcome_of(diff);
}
