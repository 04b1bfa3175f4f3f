#include "host/analysis/heap_history.h"

#include <math.h>

#include "host/analysis/heap_growth.h"
#include "host/base/memory.h"
#include "host/profile/unknown_time.h"

/* In nanoseconds. */
enum { FIRST_STEP = 1 << 14 };

void heap_history_begin(struct heap_history *history, uint64_t time)
{
    history->grid = (struct heap_grid){time, FIRST_STEP};
}

/* One point beyond the present stays free, for the blocks that are still live. */
void heap_history_advance(struct heap_history *history, uint64_t time)
{
    while (history->grid.step && heap_grid_point(&history->grid, time) >= HEAP_POINTS - 1) {
        history->grid.step *= 2;
        heap_series_coarsen(&history->resident_series);
        heap_series_set_coarsen(&history->all_series);
        table_each(slot, &history->processes)
            heap_series_set_coarsen(&((struct heap_process *)slot->value)->series);
    }
}

struct heap_process *heap_history_process(struct heap_history *history, int32_t pid, uint64_t now)
{
    struct heap_process *process = table_get(&history->processes, (uint32_t)pid);

    if (!process) {
        process = memory_alloc(1, sizeof *process);
        process->pid = pid;
        process->began = now;
        table_add(&history->processes, (uint32_t)pid, process);
    }
    return process;
}

static size_t point_of(const struct heap_history *history, uint64_t time)
{
    return history->grid.step ? heap_grid_point(&history->grid, time) : 0;
}

void heap_history_set_resident(struct heap_history *history, struct heap_process *process,
                               uint64_t bytes, uint64_t now)
{
    heap_series_add(&history->resident_series, point_of(history, process->resident_since),
                    point_of(history, now), (int64_t)process->resident);
    history->resident += bytes - process->resident;
    process->resident = bytes;
    process->resident_since = now;
}

/* Enters a block that lasts up to the point `end`; with a `sign` of -1, takes it back. Most blocks
 * are gone before the next point, and so need no series.
 *
 * An unconfirmed block ended at some time since it was lost. The plot shows only what is certain.
 * A verdict goes by the latest time, since a past that is too low would look like growth. */
static void enter_block(struct heap_history *history, const struct heap_block *block, size_t end,
                        int sign)
{
    struct heap_process *process = table_get(&history->processes, (uint32_t)block->task->pid);
    size_t first = point_of(history, block->born.time);
    size_t certain_end = block->lost.order ? point_of(history, block->lost.time) : end;
    int64_t bytes = sign * (int64_t)block->bytes;

    if (first < certain_end)
        heap_series_add(heap_series_of(&history->all_series, block->task, block->stack), first,
                        certain_end, bytes);
    if (first < end && process)
        heap_series_add(heap_series_of(&process->series, block->task, block->stack), first, end,
                        bytes);
}

void heap_history_end_block(struct heap_history *history, const struct heap_block *block,
                            uint64_t now)
{
    enter_block(history, block, point_of(history, now), 1);
}

static bool is_of(const struct heap_block *block, const struct heap_process *process)
{
    return block->task && block->task->pid == process->pid;
}

static void sum_live_blocks(struct heap_process *process, const struct heap_blocks *blocks,
                            uint64_t middle_time)
{
    table_each(slot, &process->series.by_stack) {
        struct heap_series *series = slot->value;

        series->live = 0;
        series->late = (struct late_blocks){0};
    }
    for (const struct heap_block *block = blocks->slots; block < blocks->slots + HEAP_SLOTS;
         block++) {
        if (!is_of(block, process) || !heap_block_is_confirmed(block))
            continue;

        struct heap_series *series = heap_series_of(&process->series, block->task, block->stack);
        struct late_blocks *late = &series->late;

        series->live += block->bytes;
        if (block->allocated_at <= middle_time)
            continue;
        late->bytes += block->bytes;
        late->largest = block->bytes > late->largest ? block->bytes : late->largest;
        late->variance += block->is_exact ? 0 : (double)block->bytes * (double)block->bytes;
    }
}

static void count_unjudged(struct heap_unjudged *not_judged, const struct heap_process *process,
                           const struct heap_blocks *blocks)
{
    uint64_t live = 0;

    for (const struct heap_block *block = blocks->slots; block < blocks->slots + HEAP_SLOTS;
         block++)
        if (is_of(block, process) && heap_block_is_confirmed(block))
            live += block->bytes;
    not_judged->processes += live > 0;
    not_judged->live += live;
}

/* Its live blocks must have been entered. */
static void judge_process(const struct heap_history *history, struct heap_process *process,
                          const struct heap_blocks *blocks, uint64_t now,
                          struct heap_trends *suspects, struct heap_trends *levelled,
                          struct heap_unjudged *not_judged)
{
    struct growth_window window = {.has_gap = history->has_gap};
    struct heap_trend trend;

    if (!history->grid.step)
        return;
    if (!heap_growth_window(&history->grid, process->began, process->last_active,
                            process->exiting_since ? process->exiting_since : now, &window)) {
        count_unjudged(not_judged, process, blocks);
        return;
    }
    sum_live_blocks(process, blocks, window.middle_time);

    double unit = (double)history->interval; /* More where samples were thinned. */

    table_each(slot, &process->series.by_stack) {
        const struct heap_series *series = slot->value;

        if (!series->live || unknown_time_is_at(series->stack->leaf))
            continue;

        enum heap_growth growth = heap_growth_judge(series, &window, history->interval, &trend);

        if (growth != GROWTH_NONE)
            vec_push(growth == GROWTH_GOES_ON ? suspects : levelled, trend);
        if (series->late.bytes)
            unit = fmax(unit, series->late.variance / (double)series->late.bytes);
    }
    not_judged->bytes_an_hour =
        fmax(not_judged->bytes_an_hour, heap_growth_least_seen(&window, unit));
}

static void destroy_process(struct heap_process *process)
{
    heap_series_set_deinit(&process->series);
    free(process);
}

void heap_history_end_process(struct heap_history *history, struct heap_process *process,
                              struct heap_blocks *blocks, uint64_t now)
{
    struct heap_block *end = blocks->slots + HEAP_SLOTS;

    for (const struct heap_block *block = blocks->slots; block < end; block++)
        if (is_of(block, process))
            heap_history_end_block(history, block, now);
    judge_process(history, process, blocks, now, &history->suspects, &history->levelled,
                  &history->not_judged);
    for (struct heap_block *block = blocks->slots; block < end; block++)
        if (is_of(block, process))
            heap_blocks_remove(blocks, block);
    heap_history_set_resident(history, process, 0, now);
    destroy_process(table_remove(&history->processes, (uint32_t)process->pid, process));
}

static void enter_what_is_live(struct heap_history *history, const struct heap_blocks *blocks,
                               int sign)
{
    for (const struct heap_block *block = blocks->slots; block < blocks->slots + HEAP_SLOTS;
         block++)
        if (block->task)
            enter_block(history, block, HEAP_POINTS, sign);
    table_each(slot, &history->processes) {
        const struct heap_process *process = slot->value;

        heap_series_add(&history->resident_series, point_of(history, process->resident_since),
                        HEAP_POINTS, sign * (int64_t)process->resident);
    }
}

static int compare_sizes(const void *left, const void *right)
{
    const struct heap_trend *a = left, *b = right;

    if (a->live != b->live)
        return a->live > b->live ? -1 : 1;
    if (a->stack != b->stack)
        return a->stack->id < b->stack->id ? -1 : 1;
    return (a->task->pid > b->task->pid) - (a->task->pid < b->task->pid);
}

static int compare_rates(const void *left, const void *right)
{
    const struct heap_trend *a = left, *b = right;

    if (a->bytes_an_hour != b->bytes_an_hour)
        return a->bytes_an_hour > b->bytes_an_hour ? -1 : 1;
    return compare_sizes(left, right);
}

static void copy_trends(struct heap_trends *to, const struct heap_trends *from)
{
    to->count = 0;
    vec_each(trend, from)
        vec_push(to, *trend);
}

void heap_history_summarize(struct heap_history *history, const struct heap_blocks *blocks,
                            uint64_t now, struct heap_summary *summary)
{
    summary->start = history->grid.start;
    summary->end = now;
    summary->step = history->grid.step;
    summary->point_count = (now - history->grid.start) / history->grid.step + 1;
    copy_trends(&summary->suspects, &history->suspects);
    copy_trends(&summary->levelled, &history->levelled);
    summary->not_judged = history->not_judged;
    enter_what_is_live(history, blocks, 1);
    table_each(slot, &history->processes)
        judge_process(history, slot->value, blocks, now, &summary->suspects, &summary->levelled,
                      &summary->not_judged);
    heap_series_set_summarize(&history->all_series, summary);
    heap_series_read(&history->resident_series, summary->resident_curve.bytes);
    enter_what_is_live(history, blocks, -1);
    vec_sort(&summary->suspects, compare_rates);
    vec_sort(&summary->levelled, compare_sizes);
}

void heap_history_move(struct heap_history *history, struct stack_store *store)
{
    heap_series_set_move(&history->all_series, store);
    table_each(slot, &history->processes)
        heap_series_set_move(&((struct heap_process *)slot->value)->series, store);
    vec_each(trend, &history->suspects)
        stack_store_move(store, &trend->task, &trend->stack);
    vec_each(trend, &history->levelled)
        stack_store_move(store, &trend->task, &trend->stack);
}

void heap_history_deinit(struct heap_history *history)
{
    table_each(slot, &history->processes)
        destroy_process(slot->value);
    table_deinit(&history->processes);
    heap_series_set_deinit(&history->all_series);
    vec_deinit(&history->suspects);
    vec_deinit(&history->levelled);
}
