#include "host/analysis/heap_series.h"

#include "host/base/memory.h"

size_t heap_grid_point(const struct heap_grid *grid, uint64_t time)
{
    if (time <= grid->start)
        return 0;

    uint64_t before = (time - grid->start - 1) / grid->step;

    return before < HEAP_POINTS ? before + 1 : HEAP_POINTS;
}

void heap_series_read(const struct heap_series *series, uint64_t bytes[static HEAP_POINTS])
{
    int64_t sum = 0;

    for (size_t point = 0; point < HEAP_POINTS; point++) {
        sum += series->changes[point];
        bytes[point] = (uint64_t)sum;
    }
}

void heap_series_coarsen(struct heap_series *series)
{
    for (size_t point = 1; point <= HEAP_POINTS; point++) {
        int64_t change = series->changes[point];

        series->changes[point] = 0;
        series->changes[(point + 1) / 2] += change;
    }
}

struct heap_series *heap_series_of(struct heap_series_set *set, const struct task *task,
                                   const struct stack *stack)
{
    struct heap_series *series = table_get(&set->by_stack, (uintptr_t)stack);

    if (!series) {
        series = memory_alloc(1, sizeof *series);
        series->task = task;
        series->stack = stack;
        table_add(&set->by_stack, (uintptr_t)stack, series);
    }
    return series;
}

void heap_series_set_coarsen(struct heap_series_set *set)
{
    table_each(slot, &set->by_stack)
        heap_series_coarsen(slot->value);
}

void heap_series_set_move(struct heap_series_set *set, struct stack_store *store)
{
    struct table moved = {0};

    table_each(slot, &set->by_stack) {
        struct heap_series *series = slot->value;

        stack_store_move(store, &series->task, &series->stack);
        table_add(&moved, (uintptr_t)series->stack, series);
    }
    table_deinit(&set->by_stack);
    set->by_stack = moved;
}

struct ranked_series {
    const struct heap_series *series;
    uint64_t most;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_series *a = left, *b = right;

    if (a->most != b->most)
        return a->most > b->most ? -1 : 1;
    return a->series->stack->id < b->series->stack->id ? -1 : 1;
}

void heap_series_set_summarize(const struct heap_series_set *set, struct heap_summary *summary)
{
    VEC(struct ranked_series) ranks = {0};
    uint64_t bytes[HEAP_POINTS];

    summary->whole_curve = (struct heap_curve){0};
    table_each(slot, &set->by_stack) {
        struct ranked_series rank = {slot->value, 0};

        heap_series_read(rank.series, bytes);
        for (size_t point = 0; point < summary->point_count; point++) {
            summary->whole_curve.bytes[point] += bytes[point];
            rank.most = bytes[point] > rank.most ? bytes[point] : rank.most;
        }
        if (rank.most)
            vec_push(&ranks, rank);
    }
    vec_sort(&ranks, compare_ranks);
    summary->curve_count = ranks.count < HEAP_CURVES ? ranks.count : HEAP_CURVES;
    for (size_t i = 0; i < summary->curve_count; i++) {
        summary->curves[i].stack = ranks.items[i].series->stack;
        heap_series_read(ranks.items[i].series, summary->curves[i].bytes);
    }
    vec_deinit(&ranks);
}

void heap_series_set_deinit(struct heap_series_set *set)
{
    table_each(slot, &set->by_stack)
        free(slot->value);
    table_deinit(&set->by_stack);
}
