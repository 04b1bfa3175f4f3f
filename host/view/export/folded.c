/* One line a stack: "command;outermost;...;leaf COUNT". */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/view/export/amounts.h"
#include "host/view/export/export.h"
#include "host/view/export/paths.h"

/* The format has no escapes, and Rust's array types have semicolons in them. */
static void print_name(struct buffer *out, const struct function *function)
{
    for (const char *at = function->name; *at; at++)
        vec_push(out, *at == ';' ? ':' : *at);
}

/* Derived events retell recorded ones, and wall time retells its members, so that not all may be
 * written. Wall time suits periods, and the recorded events suit samples. */
static bool is_written(const struct export_job *job, const struct event_list *events,
                       const struct event *event)
{
    const struct event *first = events->items[0];

    if (!job->options->by_period && !(*vec_last(events))->derived)
        return !event->derived;
    if (first->derived)
        return first->leader == first->index ? event == first : event->derived;
    return true;
}

/* Where there are several events, a mark under the command keeps their counts apart. */
static struct path *path_of_event(struct path_table *table, const struct profile_row *row)
{
    char *mark = memory_printf("[%s]", row->event->name);
    struct path *path =
        path_extend(table, table->root, function_named(table, row->task->comm, FUNCTION_COMMAND));

    path = path_extend(table, path, function_named(table, mark, FUNCTION_MARK));
    free(mark);
    return path_of_stack(table, path, row->stack);
}

static void add_rows(const struct export_job *job, struct path_table *table)
{
    struct event_list events;
    size_t count = 0;

    event_list_init(&events, job->profile);
    vec_each(event, &events)
        count += is_written(job, &events, *event);
    if (count > 1)
        notice("the stacks of %zu events are marked [EVENT]; --event NAME picks one", count);
    if (count && events.items[0]->derived && !job->options->by_period)
        notice("these are counts of samples, however long a wait took; --period gives the time");
    vec_each(row, &job->profile->rows)
        if (is_written(job, &events, row->event))
            path_add_weight(count > 1 ? path_of_event(table, row)
                                      : path_of_row(table, table->root, row),
                            row->weight);
    vec_deinit(&events);
}

bool export_folded(struct export_job *job, struct error *error)
{
    struct path_table table;

    (void)error;
    path_table_init(&table, FUNCTIONS_BY_NAME);
    add_rows(job, &table);
    path_table_sort(&table);
    vec_each(path, &table.paths) {
        struct weight self = (*path)->self;

        if (!self.samples)
            continue;
        path_print(&job->out, *path, ';', print_name);
        buffer_printf(&job->out, " %" PRIu64 "\n",
                      job->options->by_period ? self.period : self.samples);
        export_drain(job);
    }
    path_table_deinit(&table);
    return true;
}
