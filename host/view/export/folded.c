/* One line a stack: "command;outermost;...;leaf WEIGHT". */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/view/common/amounts.h"
#include "host/view/common/paths.h"
#include "host/view/export/export.h"

/* The format has no escapes, and Rust's array types have semicolons in them. */
static void add_frame_text(struct buffer *out, const char *text)
{
    for (; *text; text++)
        vec_push(out, *text == ';' ? ':' : *text);
}

static void print_name(struct buffer *out, const struct path_function *function)
{
    add_frame_text(out, function->name);
}

/* Tools that read this format add up all lines, so no time may be written twice: neither a sample
 * and a derived sample that repeats it, nor an event and its parts. By period, the events that
 * repeat others are written; they come first in the list. With --samples, the recorded events
 * are. */
static bool is_written(const struct export_job *job, const struct shown_events *events,
                       const struct event *event)
{
    const struct event *first = events->items[0];

    if (job->options->counts_samples && !(*vec_last(events))->traits.repeats)
        return !event->traits.repeats;
    if (first->traits.repeats)
        return event_is_part(first) ? event->traits.repeats : event == first;
    return true;
}

/* Where there are several events, a mark under the command keeps their counts apart. */
static struct path_node *path_of_event(struct path_table *table, const struct profile_row *row)
{
    char *mark = memory_printf("[%s]", row->event->name);
    struct path_node *path =
        path_extend(table, table->root, function_named(table, row->task->comm, FUNCTION_COMMAND));

    path = path_extend(table, path, function_named(table, mark, FUNCTION_MARK));
    free(mark);
    return path_of_stack(table, path, row->stack);
}

/* Returns how many events are written. */
static size_t announce_events(const struct export_job *job, const struct shown_events *events)
{
    const struct event *first = events->count ? events->items[0] : NULL;
    size_t count = 0;

    vec_each(event, events)
        count += is_written(job, events, *event);
    if (count > 1)
        notice("the stacks of %zu events are marked [EVENT]; --event NAME picks one", count);
    if (!first || !first->traits.repeats)
        return count;
    if (job->options->counts_samples && first->traits.lasts)
        notice("these are counts of samples, however long a wait took; leave out --samples for "
               "the time");
    else if (!job->options->counts_samples && count == 1 && !(*vec_last(events))->traits.repeats)
        notice("these are the stacks of %s; --event NAME picks another event", first->name);
    return count;
}

/* A path's `period` becomes the number to write. */
static void add_rows(const struct export_job *job, struct path_table *table)
{
    struct shown_events events;

    shown_events_init(&events, job->profile);

    bool marks_events = announce_events(job, &events) > 1;

    vec_each(row, &job->profile->rows) {
        struct weight weight = row->weight;

        if (!is_written(job, &events, row->event))
            continue;
        if (!export_weighs(job, row->event))
            weight.period = weight.samples;
        path_add_weight(marks_events ? path_of_event(table, row)
                                     : path_of_row(table, table->root, row),
                        weight);
    }
    vec_deinit(&events);
}

/* Not every reader accepts comments, so each note is also written as a stack of weight 0. The
 * closing bracket keeps a number at its end from being read as a second weight. */
static void add_notes(struct export_job *job)
{
    notes_each(line, export_notes(job)) {
        buffer_add_text(&job->out, "# [");
        add_frame_text(&job->out, line);
        buffer_add_text(&job->out, "] 0\n");
    }
}

bool export_folded(struct export_job *job, struct error *error)
{
    struct path_table table;

    (void)error;
    path_table_init(&table, FUNCTIONS_BY_NAME);
    add_rows(job, &table);
    path_table_sort(&table);
    vec_each(path, &table.paths) {
        if (!(*path)->self.samples)
            continue;
        path_print(&job->out, *path, ';', print_name);
        buffer_printf(&job->out, " %" PRIu64 "\n", (*path)->self.period);
        export_drain(job);
    }
    add_notes(job);
    path_table_deinit(&table);
    return true;
}
