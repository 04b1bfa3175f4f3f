#include "host/view/diff/diff.h"

#include <math.h>

#include "host/base/memory.h"
#include "host/profile/call_tree.h"
#include "host/view/diff/noise.h"
#include "host/view/export/amounts.h"

const char *const diff_side_names[SIDES] = {"before", "after"};

/* Without a limit, the changes that a reader looks for. */
static const double least_change = 1;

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
static const struct event *take_partner(struct event_list *list, const struct event *event)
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

/* Wall time holds its members, which are compared only where --event leaves it out. */
static void list_events(struct event_list *list, const struct profile *profile)
{
    size_t kept = 0;

    event_list_init(list, profile);
    vec_each(each, list) {
        const struct event *leader = profile->recording->events.items[(*each)->leader];
        bool is_held = (*each)->derived && *each != leader && event_total(profile, leader).samples;

        if (!is_held && event_total(profile, *each).period)
            list->items[kept++] = *each;
    }
    list->count = kept;
}

static void pair_events(struct diff *diff)
{
    struct event_list before, after;

    list_events(&before, diff->profiles[BEFORE]);
    list_events(&after, diff->profiles[AFTER]);
    vec_each(event, &before) {
        const struct event *partner = take_partner(&after, *event);

        /* Every wait ends in the scheduler, so only its callers tell waits apart. */
        if (partner)
            vec_push(&diff->events,
                     (struct diff_event){.event = {*event, partner},
                                         .children = diff->options.children || partner->derived});
        else
            vec_push(&diff->skipped, (struct diff_skip){*event, BEFORE});
    }
    vec_each(event, &after)
        vec_push(&diff->skipped, (struct diff_skip){*event, AFTER});
    vec_deinit(&before);
    vec_deinit(&after);
}

/* For each row, the sum of the squares of its samples' periods. The caller frees it. */
static double *square_periods(const struct profile *profile)
{
    double *squares = memory_alloc(profile->rows.count + 1, sizeof *squares);

    vec_each(moment, &profile->moments)
        squares[moment->row] += (double)moment->period * (double)moment->period;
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
        weight_add(&event->total[side], row->weight);
        event->squares[side] += square;
        for (unsigned i = 0; i < (event->children ? stack->depth : 1); i++) {
            const struct function *function =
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

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;

    if (fabs(a->change) != fabs(b->change))
        return fabs(a->change) > fabs(b->change) ? -1 : 1;
    if (a->share[AFTER] != b->share[AFTER])
        return a->share[AFTER] > b->share[AFTER] ? -1 : 1;
    return strcmp(a->function->name, b->function->name);
}

static void work_out_shares(struct diff_event *event)
{
    size_t kept = 0;

    vec_each(row, &event->rows) {
        if (!row->function)
            continue;
        for (enum diff_side side = BEFORE; side < SIDES; side++)
            row->share[side] =
                100 * (double)row->weight[side].period / (double)event->total[side].period;
        row->change = row->share[AFTER] - row->share[BEFORE];
        event->rows.items[kept++] = *row;
    }
    event->rows.count = kept;
    vec_sort(&event->rows, compare_rows);
}

static struct noise_sums sums_of(const struct diff_event *event, const struct diff_row *row,
                                 enum diff_side side)
{
    return (struct noise_sums){(double)row->weight[side].period, row->squares[side],
                               (double)event->total[side].period, event->squares[side]};
}

/* A function too small to pass the limit, even with all its samples on one side, can raise no false
 * alarm, so it doesn't count among the tests. */
static void judge(struct diff *diff)
{
    double limit = diff->options.gates ? diff->options.limit : least_change;
    size_t tests = 0;

    vec_each(event, &diff->events)
        vec_each(row, &event->rows)
            tests += row->share[BEFORE] + row->share[AFTER] > limit;

    double factor = noise_factor(tests);

    vec_each(event, &diff->events) {
        vec_each(row, &event->rows) {
            row->noise = 100 * noise_between(sums_of(event, row, BEFORE),
                                             sums_of(event, row, AFTER), factor);
            row->regressed = diff->options.gates && row->change > limit && row->change > row->noise;
            diff->regressions += row->regressed;
        }
    }
}

void diff_compare(struct diff *diff)
{
    path_table_init(&diff->paths, FUNCTIONS_ACROSS_BUILDS);
    pair_events(diff);
    for (enum diff_side side = BEFORE; side < SIDES; side++) {
        double *squares = square_periods(diff->profiles[side]);

        vec_each(event, &diff->events)
            add_side(diff, event, side, squares);
        free(squares);
    }
    vec_each(event, &diff->events)
        work_out_shares(event);
    judge(diff);
}

void diff_deinit(struct diff *diff)
{
    vec_each(event, &diff->events)
        vec_deinit(&event->rows);
    vec_deinit(&diff->events);
    vec_deinit(&diff->skipped);
    path_table_deinit(&diff->paths);
}

double diff_total_change(const struct diff_event *event)
{
    return 100 * ((double)event->total[AFTER].period / (double)event->total[BEFORE].period - 1);
}
