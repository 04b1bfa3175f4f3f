/* A page's functions, paths, events and samples. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/call_tree.h"
#include "host/profile/filter.h"
#include "host/profile/kernel_time.h"
#include "host/profile/unknown_time.h"
#include "host/view/common/amounts.h"
#include "host/view/common/json.h"
#include "host/view/page/content.h"

/* These bound the page's size, and the time that it takes to open. */
enum { PATHS_MAX = 500000, PATHS_AFTER_TRIMMING = 50000 };

/* A path's period becomes its share of the events, so that those of any unit can be compared. */
static void weigh_paths(struct path_table *table, const struct page_stacks *stacks, size_t count)
{
    static const double whole = 1e12;

    vec_each(path, &table->paths)
        (*path)->total = (struct weight){0};
    for (const struct page_stacks *side = stacks; side < stacks + count; side++) {
        vec_each(row, &side->profile->rows) {
            double all = (double)event_total(side->profile, row->event).period;
            double share = all > 0 ? (double)row->weight.period / all : 0;

            weight_add(&side->paths[row - side->profile->rows.items]->total,
                       (struct weight){row->weight.samples, share < 1 ? share * whole : whole});
        }
    }
    for (size_t i = table->paths.count - 1; i; i--)
        weight_add(&table->paths.items[i]->caller->total, table->paths.items[i]->total);
}

static uint64_t least_kept(const struct path_table *table)
{
    for (uint64_t least = 1024;; least *= 2) {
        size_t kept = 0;

        vec_each(path, &table->paths)
            kept += (*path)->total.period >= least;
        if (kept <= PATHS_AFTER_TRIMMING)
            return least;
    }
}

/* A rare path keeps its leaf, so that every function's own share stays exact. */
static void trim_paths(struct path_table *table, const struct page_stacks *stacks, size_t count)
{
    const struct path_function *mark = function_named(table, "[rare calls]", FUNCTION_MARK);
    uint64_t least = least_kept(table);

    for (const struct page_stacks *side = stacks; side < stacks + count; side++) {
        for (struct path_node **path = side->paths; path < side->paths + side->profile->rows.count;
             path++) {
            struct path_node *kept = (*path)->caller;

            while (kept->caller && kept->total.period < least)
                kept = kept->caller;
            if (kept != (*path)->caller)
                *path = path_extend(table, path_extend(table, kept, mark), (*path)->function);
        }
    }
}

/* What a function's name stands for. model.js has the same numbers. */
enum naming { NAMING_SYMBOL, NAMING_NO_SYMBOL, NAMING_NO_CODE };

static enum naming naming_of(const struct frame *frame)
{
    if (!frame || unknown_time_is_at(frame) || kernel_time_is_at(frame))
        return NAMING_NO_CODE;
    return frame->symbol && !frame->symbol->unnamed ? NAMING_SYMBOL : NAMING_NO_SYMBOL;
}

static void add_functions(struct buffer *json, const struct path_table *table)
{
    json_open(json, "functions", '[');
    vec_each(function, &table->functions) {
        json_open(json, NULL, '[');
        json_text(json, NULL, (*function)->name);
        json_text(json, NULL, function_object_name(*function));
        json_value(json, NULL, "%d", (*function)->kind);
        json_value(json, NULL, "%d", naming_of((*function)->frame));
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void add_event_totals(struct buffer *json, const struct path_table *table,
                             const struct page_stacks *stacks, const struct event *event)
{
    const struct profile *profile = stacks->profile;
    struct total {
        uint64_t period;
        const struct profile_row *last_counted; /* A function that recurses counts once. */
    } *totals = memory_alloc(table->functions.count, sizeof *totals);

    vec_each(row, &profile->rows) {
        const struct path_node *path = stacks->paths[row - profile->rows.items];

        for (; row->event == event && path->caller; path = path->caller) {
            struct total *total = &totals[path->function->id];

            if (total->last_counted != row)
                total->period +=
                    event_total(profile, event).period ? row->weight.period : row->weight.samples;
            total->last_counted = row;
        }
    }
    json_open(json, NULL, '[');
    for (size_t i = 0; i < table->functions.count; i++)
        json_value(json, NULL, "%" PRIu64, totals[i].period);
    json_close(json, ']');
    free(totals);
}

void page_add_totals(struct page_content *content, const struct path_table *table,
                     const struct page_stacks *stacks, const struct shown_events *events)
{
    if (table->paths.count <= PATHS_MAX)
        return;
    json_open(&content->json, "untrimmedTotals", '[');
    vec_each(event, events)
        add_event_totals(&content->json, table, stacks, *event);
    json_close(&content->json, ']');
}

bool page_add_paths(struct page_content *content, struct path_table *table,
                    const struct page_stacks *stacks, size_t count)
{
    bool trims = table->paths.count > PATHS_MAX;
    unsigned written = 1, depth = 0;

    if (trims) {
        weigh_paths(table, stacks, count);
        trim_paths(table, stacks, count);
    }
    weigh_paths(table, stacks, count);
    path_table_sort(table);
    vec_each(each, &table->paths) {
        struct path_node *path = *each;

        if (!path->caller || !path->total.samples)
            continue;
        path->id = written++;
        buffer_add_uleb(&content->columns[COLUMN_PATH_RISE], depth + 1 - path->depth);
        buffer_add_uleb(&content->columns[COLUMN_PATH_FUNCTION], path->function->id);
        depth = path->depth;
    }
    json_value(&content->json, "pathCount", "%u", written);
    add_functions(&content->json, table);
    return trims;
}

static int compare_cells(const void *left, const void *right)
{
    const struct page_cell *a = left;
    const struct page_cell *b = right;

    if (a->tick != b->tick)
        return a->tick < b->tick ? -1 : 1;
    if (a->path != b->path)
        return a->path < b->path ? -1 : 1;
    return (a->instruction > b->instruction) - (a->instruction < b->instruction);
}

static void merge_cells(struct page_cells *cells)
{
    size_t kept = 0;

    vec_each(cell, cells) {
        if (kept && compare_cells(&cells->items[kept - 1], cell) == 0)
            weight_add(&cells->items[kept - 1].weight, cell->weight);
        else
            cells->items[kept++] = *cell;
    }
    cells->count = kept;
}

void page_add_track(struct page_content *content, size_t event, const struct task *task,
                    struct page_cells *cells)
{
    struct buffer *columns = content->columns;
    struct page_cell last = {0};

    vec_sort(cells, compare_cells);
    merge_cells(cells);
    vec_each(cell, cells) {
        buffer_add_uleb(&columns[COLUMN_CELL_TICK], cell->tick - last.tick);
        buffer_add_uleb(&columns[COLUMN_CELL_PATH],
                        cell->path - (cell->tick == last.tick ? last.path : 0));
        buffer_add_uleb(&columns[COLUMN_CELL_INSTRUCTION], cell->instruction);
        buffer_add_uleb(&columns[COLUMN_CELL_SAMPLES], cell->weight.samples);
        buffer_add_uleb(&columns[COLUMN_CELL_PERIOD], cell->weight.period);
        last = *cell;
    }
    json_open(&content->json, NULL, '{');
    json_value(&content->json, "event", "%zu", event);
    json_text(&content->json, "name", task ? task->comm : "");
    json_value(&content->json, "tid", "%d", task ? task->tid : 0);
    json_value(&content->json, "cellCount", "%zu", cells->count);
    json_close(&content->json, '}');
    cells->count = 0;
}

static bool has_all_parts(const struct profile *profile, const struct event *event)
{
    const struct filter *filter = profile->provenance->filter;

    vec_each(part, &profile->recording->events)
        if ((*part)->leader == event->index && filter && !filter_shows_event(filter, *part))
            return false;
    return true;
}

void page_add_event(struct page_content *content, const struct profile *profile,
                    const struct event *event)
{
    struct buffer *json = &content->json;

    json_open(json, NULL, '{');
    json_text(json, "name", event->name);
    json_value(json, "group", "%u", event->leader);
    json_text(json, "unit", amount_unit_name(event));
    json_bool(json, "lasts", event->traits.lasts);
    json_bool(json, "byCaller", event->traits.by_caller);
    json_value(json, "part", "%u", event_is_part(event) ? event->index - event->leader : 0);
    json_bool(json, "hasAllParts", has_all_parts(profile, event));
    json_value(json, "samples", "%" PRIu64, event_total(profile, event).samples);
    json_close(json, '}');
}
