#include "host/view/diff/diff.h"

#include <math.h>

#include "host/base/memory.h"
#include "host/profile/call_tree.h"
#include "host/view/common/amounts.h"

const char *const diff_side_names[SIDES] = {"before", "after"};

/* In nanoseconds, where no clock was recorded. */
static const double default_tick = 1e6;

/* Recorders spell one event differently: perf's "cpu-clock:pppH" is our "cpu-clock". The numbers of
 * tracepoints, though, change with the kernel. */
static bool counts_the_same(const struct event *a, const struct event *b)
{
    return !a->derived && !b->derived && a->attr.type != PERF_TYPE_TRACEPOINT &&
           a->attr.type == b->attr.type && a->attr.config == b->attr.config &&
           a->attr.config1 == b->attr.config1 && a->attr.exclude_user == b->attr.exclude_user &&
           a->attr.exclude_kernel == b->attr.exclude_kernel;
}

/* Removes it from the list. */
static const struct event *take_partner(struct shown_events *list, const struct event *event)
{
    const struct event **found = NULL;

    vec_each(other, list) {
        if (strcmp((*other)->name, event->name) == 0) {
            found = other;
            break;
        }
        if (!found && counts_the_same(*other, event))
            found = other;
    }
    if (!found)
        return NULL;

    const struct event *partner = *found;

    memmove(found, found + 1, (size_t)(vec_last(list) - found) * sizeof(const struct event *));
    list->count--;
    return partner;
}

/* A whole includes its parts, which are compared only where --event leaves it out. */
static void list_events(struct shown_events *list, const struct profile *profile)
{
    const struct filter *filter = profile->provenance->filter;
    size_t kept = 0;

    shown_events_init(list, profile);
    /* Of a snapshot, no samples means that nothing was live, which is as good a size as any. */
    vec_each(each, &profile->recording->events)
        if ((*each)->traits.is_snapshot && !event_total(profile, *each).samples &&
            (!filter || filter_shows_event(filter, *each)))
            vec_push(list, *each);
    vec_each(each, list) {
        const struct event *leader = profile->recording->events.items[(*each)->leader];
        bool is_held = event_is_part(*each) && event_total(profile, leader).samples;

        if (!is_held && (event_total(profile, *each).period || (*each)->traits.is_snapshot))
            list->items[kept++] = *each;
    }
    list->count = kept;
}

static void pair_events(struct diff *diff)
{
    struct shown_events before, after;

    list_events(&before, diff->profiles[BEFORE]);
    list_events(&after, diff->profiles[AFTER]);
    vec_each(event, &before) {
        const struct event *partner = take_partner(&after, *event);

        if (partner)
            vec_push(&diff->events, (struct diff_event){.event = {*event, partner},
                                                        .children = diff->options.children ||
                                                                    partner->traits.by_caller});
        else
            vec_push(&diff->skipped, (struct diff_skip){*event, BEFORE});
    }
    vec_each(event, &after)
        vec_push(&diff->skipped, (struct diff_skip){*event, AFTER});
    vec_deinit(&before);
    vec_deinit(&after);
}

/* The mean period of the recorded clock. */
static double tick_of(const struct profile *profile)
{
    const struct record_counts *counts = &profile->provenance->counts;

    for (size_t i = 0; i < counts->unfiltered.count; i++) {
        const struct event *event = profile->recording->events.items[i];
        struct weight all = counts->unfiltered.items[i];

        if (event_is_sampled_time(event) && all.period)
            return (double)all.period / (double)all.samples;
    }
    return default_tick;
}

/* For each row, the sum of the squares of its samples' periods. The caller frees it.
 *
 * In a whole run, a long time that was measured is not an accident of sampling. It counts as the
 * many samples that the clock would have taken of it. Nor is a block that was certain to be
 * sampled. */
static double *square_periods(const struct profile *profile, bool is_whole_run)
{
    double *squares = memory_alloc(profile->rows.count + 1, sizeof *squares);
    double tick = tick_of(profile);

    vec_each(timed, &profile->timed_samples) {
        double period = (double)timed->period;
        const struct event_traits *traits = &profile->rows.items[timed->row].event->traits;
        bool is_measured = is_whole_run && traits->measured && traits->unit == UNIT_NANOSECONDS;

        squares[timed->row] += period * (timed->is_exact ? 1
                                         : is_measured   ? fmin(period, tick)
                                                         : period);
    }
    return squares;
}

/* Until they are sorted, an event's rows are by the function's id. */
static void add_side(struct diff *diff, struct diff_event *event, enum diff_side side,
                     const double *squares)
{
    const struct profile *profile = diff->profiles[side];
    VEC(const struct profile_row *) last_counted = {0};

    vec_each(row, &profile->rows) {
        const struct stack *stack = row->stack;
        double square = squares[row - profile->rows.items];

        if (row->event != event->event[side])
            continue;
        weight_add(&event->total.weight[side], row->weight);
        event->total.squares[side] += square;
        for (unsigned i = 0; i < (event->children ? stack->depth : 1); i++) {
            const struct path_function *function =
                function_of_frame(&diff->paths, event->children ? stack->frames[i] : stack->leaf);

            vec_resize(&event->rows, diff->paths.functions.count);
            vec_resize(&last_counted, diff->paths.functions.count);
            /* A function that recurses counts once. */
            if (last_counted.items[function->id] == row)
                continue;
            last_counted.items[function->id] = row;

            struct diff_row *sum = &event->rows.items[function->id];

            sum->function = function;
            weight_add(&sum->weight[side], row->weight);
            sum->squares[side] += square;
        }
    }
    vec_deinit(&last_counted);
}

static int compare_rows(const struct diff_row *a, double a_change, const struct diff_row *b,
                        double b_change)
{
    if (fabs(a_change) != fabs(b_change))
        return fabs(a_change) > fabs(b_change) ? -1 : 1;
    if (a->share[AFTER] != b->share[AFTER])
        return a->share[AFTER] > b->share[AFTER] ? -1 : 1;
    return strcmp(a->function->name, b->function->name);
}

static int compare_by_share(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;

    return compare_rows(a, a->share_change, b, b->share_change);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;

    return compare_rows(a, a->period_change, b, b->period_change);
}

static void compute_change(struct diff_row *row, const struct diff_row *total)
{
    for (enum diff_side side = BEFORE; side < SIDES; side++)
        row->share[side] =
            100 * (double)row->weight[side].period / fmax((double)total->weight[side].period, 1);
    row->share_change = row->function ? row->share[AFTER] - row->share[BEFORE] : 0;
    row->period_change = (double)row->weight[AFTER].period - (double)row->weight[BEFORE].period;
}

static void compute_changes(struct diff_event *event, bool by_time)
{
    size_t kept = 0;

    compute_change(&event->total, &event->total);
    vec_each(row, &event->rows) {
        if (!row->function)
            continue;
        compute_change(row, &event->total);
        event->rows.items[kept++] = *row;
    }
    event->rows.count = kept;
    vec_sort(&event->rows, by_time ? compare_by_time : compare_by_share);
}

void diff_compare(struct diff *diff)
{
    for (enum diff_side side = BEFORE; side < SIDES; side++)
        diff_names_add(&diff->function_names, diff->profiles[side], side);
    path_table_init(&diff->paths, FUNCTIONS_BY_NAMER);
    diff->paths.namer = diff_names_lookup;
    diff->paths.namer_context = &diff->function_names;
    pair_events(diff);
    for (enum diff_side side = BEFORE; side < SIDES; side++) {
        double *squares = square_periods(diff->profiles[side], diff->options.by_time);

        vec_each(event, &diff->events)
            add_side(diff, event, side, squares);
        free(squares);
    }
    vec_each(event, &diff->events)
        compute_changes(event, diff->options.by_time);
    diff_judge(diff);
}

void diff_deinit(struct diff *diff)
{
    vec_each(event, &diff->events)
        vec_deinit(&event->rows);
    vec_deinit(&diff->events);
    vec_deinit(&diff->skipped);
    path_table_deinit(&diff->paths);
    diff_names_deinit(&diff->function_names);
}
