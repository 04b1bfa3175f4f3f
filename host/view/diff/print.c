/* A comparison as text and as JSON. */
#include <inttypes.h>

#include "host/view/diff/diff.h"
#include "host/view/export/amounts.h"
#include "host/view/export/json.h"

enum { AMOUNT_WIDTH = 12, OBJECT_WIDTH_MAX = 32 };

static void add_amount_column(struct buffer *out, uint64_t amount, bool is_time)
{
    struct buffer text = {0};

    amount_print(&text, amount, is_time);
    buffer_printf(out, "%*s", AMOUNT_WIDTH, buffer_text(&text));
    vec_deinit(&text);
}

static void add_heading(struct buffer *out, const struct diff_event *event)
{
    bool is_time = event_is_clock(event->event[AFTER]);

    buffer_printf(out, "#\n# Event '%s'%s\n", event->event[AFTER]->name,
                  event->children ? ", with callees" : "");
    buffer_printf(out, "# Samples: %" PRIu64 " -> %" PRIu64 "\n", event->total[BEFORE].samples,
                  event->total[AFTER].samples);
    buffer_printf(out, "# Total %s: ", is_time ? "time" : "count");
    amount_print(out, event->total[BEFORE].period, is_time);
    buffer_add_text(out, " -> ");
    amount_print(out, event->total[AFTER].period, is_time);
    buffer_printf(out, " (%+.1f%%)\n#\n", diff_total_change(event));
}

static bool is_shown(const struct diff_row *row, double percent_limit)
{
    return row->regressed || row->share[BEFORE] >= percent_limit ||
           row->share[AFTER] >= percent_limit;
}

static void add_table(struct buffer *out, const struct diff_event *event, double percent_limit)
{
    static const char object_heading[] = "Shared Object";
    bool is_time = event_is_clock(event->event[AFTER]);
    int width = sizeof object_heading - 1;

    vec_each(row, &event->rows) {
        size_t length = strlen(function_object_name(row->function));

        if (is_shown(row, percent_limit) && length > (size_t)width && length <= OBJECT_WIDTH_MAX)
            width = (int)length;
    }
    buffer_printf(out, "#  Before    After   Change     Noise%*s%*s  %-*s  Symbol\n", AMOUNT_WIDTH,
                  "Was", AMOUNT_WIDTH, "Now", width, object_heading);
    vec_each(row, &event->rows) {
        if (!is_shown(row, percent_limit))
            continue;
        buffer_printf(out, "%8.2f%% %7.2f%% %+8.2f %c %7.2f", row->share[BEFORE], row->share[AFTER],
                      row->change,
                      row->regressed             ? '!'
                      : diff_is_significant(row) ? '*'
                                                 : ' ',
                      row->noise);
        add_amount_column(out, row->weight[BEFORE].period, is_time);
        add_amount_column(out, row->weight[AFTER].period, is_time);
        buffer_printf(out, "  %-*s  [%c] %s\n", width, function_object_name(row->function),
                      row->function->frame->kernel ? 'k' : '.', row->function->name);
    }
}

void diff_add_text(struct buffer *out, const struct diff *diff, double percent_limit)
{
    buffer_printf(out, "# Before: %s\n# After:  %s\n", diff->names[BEFORE], diff->names[AFTER]);
    buffer_add_text(out, "# Changes are in points; * marks one beyond sampling noise");
    buffer_add_text(out, diff->options.gates ? ", ! a regression\n" : "\n");
    vec_each(event, &diff->events) {
        add_heading(out, event);
        add_table(out, event, percent_limit);
    }
    if (diff->options.gates && diff->events.count)
        buffer_printf(out, "#\n# %s: %zu function%s grew by more than %g points and the noise\n",
                      diff->regressions ? "Failed" : "Passed", diff->regressions,
                      diff->regressions == 1 ? "" : "s", diff->options.limit);
}

void diff_add_regression(struct buffer *out, const struct diff_event *event,
                         const struct diff_row *row)
{
    buffer_printf(out,
                  "%s grew from %.2f%% to %.2f%% of %s: %+.2f points, where noise explains %.2f",
                  row->function->name, row->share[BEFORE], row->share[AFTER],
                  event->event[AFTER]->name, row->change, row->noise);
}

static void open_weight(struct buffer *out, enum diff_side side, struct weight weight)
{
    json_open(out, diff_side_names[side], '{');
    json_value(out, "samples", "%" PRIu64, weight.samples);
    json_value(out, "period", "%" PRIu64, weight.period);
}

static void add_json_row(struct buffer *out, const struct diff_row *row)
{
    json_open(out, NULL, '{');
    json_text(out, "name", row->function->name);
    json_text(out, "object", function_object_name(row->function));
    json_bool(out, "kernel", row->function->frame->kernel);
    for (enum diff_side side = BEFORE; side < SIDES; side++) {
        open_weight(out, side, row->weight[side]);
        json_value(out, "share", "%.4f", row->share[side]);
        json_close(out, '}');
    }
    json_value(out, "change", "%.4f", row->change);
    json_value(out, "noise", "%.4f", row->noise);
    json_bool(out, "significant", diff_is_significant(row));
    json_bool(out, "regression", row->regressed);
    json_close(out, '}');
}

static void add_json_event(struct buffer *out, const struct diff_event *event)
{
    json_open(out, NULL, '{');
    json_text(out, "name", event->event[AFTER]->name);
    json_text(out, "unit", event_is_clock(event->event[AFTER]) ? "nanoseconds" : "count");
    json_bool(out, "children", event->children);
    for (enum diff_side side = BEFORE; side < SIDES; side++) {
        open_weight(out, side, event->total[side]);
        json_close(out, '}');
    }
    json_value(out, "total_change_percent", "%.4f", diff_total_change(event));
    json_open(out, "functions", '[');
    vec_each(row, &event->rows)
        add_json_row(out, row);
    buffer_add_text(out, "]}");
}

void diff_add_json(struct buffer *out, const char *key, const struct diff *diff)
{
    json_open(out, key, '{');
    for (enum diff_side side = BEFORE; side < SIDES; side++)
        json_text(out, diff_side_names[side], diff->names[side]);
    json_value(out, "fail_above", diff->options.gates ? "%g" : "null", diff->options.limit);
    json_value(out, "regressions", "%zu", diff->regressions);
    json_open(out, "events", '[');
    vec_each(event, &diff->events)
        add_json_event(out, event);
    json_close(out, ']');
    json_open(out, "skipped_events", '[');
    vec_each(skip, &diff->skipped) {
        json_open(out, NULL, '{');
        json_text(out, "name", skip->event->name);
        json_text(out, "only_in", diff_side_names[skip->side]);
        json_close(out, '}');
    }
    buffer_add_text(out, "]}");
}
