/* A comparison as JSON, which the page reads too. The format is in docs/diff.md. */
#include "host/view/common/json.h"

#include <inttypes.h>

#include "host/profile/notes.h"
#include "host/view/common/amounts.h"
#include "host/view/diff/diff.h"

static const char *const verdict_names[] = {
    [DIFF_NOT_SIGNIFICANT] = "within noise", [DIFF_GREW] = "grew", [DIFF_SHRANK] = "shrank"};

static void open_weight(struct buffer *out, enum diff_side side, struct weight weight)
{
    json_open(out, diff_side_names[side], '{');
    json_value(out, "samples", "%" PRIu64, weight.samples);
    json_value(out, "period", "%" PRIu64, weight.period);
}

static void add_judgement(struct buffer *out, const struct diff_row *row)
{
    json_value(out, "period_change", "%.0f", row->period_change);
    json_value(out, "period_noise", "%.0f", row->period_margin);
    json_text(out, "verdict", verdict_names[row->verdict]);
    json_bool(out, "significant", row->verdict != DIFF_NOT_SIGNIFICANT);
    json_bool(out, "regression", diff_regressed(row));
}

static void add_row(struct buffer *out, const struct diff_row *row)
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
    json_value(out, "change", "%.4f", row->share_change);
    json_value(out, "noise", "%.4f", row->share_margin);
    add_judgement(out, row);
    json_close(out, '}');
}

static void add_event(struct buffer *out, const struct diff_event *event)
{
    const struct diff_row *total = &event->total;

    json_open(out, NULL, '{');
    json_text(out, "name", event->event[AFTER]->name);
    json_text(out, "unit", amount_unit_name(event->event[AFTER]));
    json_bool(out, "children", event->children);
    for (enum diff_side side = BEFORE; side < SIDES; side++) {
        open_weight(out, side, total->weight[side]);
        json_close(out, '}');
    }
    json_value(out, "total_change_percent", "%.4f", diff_percent(total, total->period_change));
    add_judgement(out, total);
    json_open(out, "functions", '[');
    vec_each(row, &event->rows)
        add_row(out, row);
    buffer_add_text(out, "]}");
}

/* Empties `lines`. */
static void add_lines(struct buffer *out, const char *key, struct buffer *lines)
{
    json_open(out, key, '[');
    notes_each(line, buffer_text(lines))
        json_text(out, NULL, line);
    json_close(out, ']');
    lines->count = 0;
}

static void add_outcome(struct buffer *out, const struct diff *diff)
{
    static const char *const outcomes[] = {[DIFF_UNGATED] = "ungated",
                                           [DIFF_PASSED] = "passed",
                                           [DIFF_SLOWER] = "slower",
                                           [DIFF_FAILED] = "failed",
                                           [DIFF_UNDECIDED] = "undecided"};
    const struct diff_options *options = &diff->options;
    struct buffer text = {0};

    json_text(out, "compared_by", options->by_time ? "time" : "share");
    json_text(out, "basis", options->basis);
    json_value(out, "fail_above", options->above.is_set ? "%g" : "null", options->above.limit);
    json_value(out, "fail_slower", options->slower.is_set ? "%g" : "null", options->slower.limit);
    json_value(out, "regressions", "%zu", diff->regressions);
    json_text(out, "outcome", outcomes[diff->outcome]);
    diff_add_summary(&text, diff);
    json_text(out, "summary", buffer_text(&text));
    text.count = 0;
    diff_add_findings(&text, diff);
    add_lines(out, "findings", &text);
    json_open(out, "notes", '{');
    for (enum diff_side side = BEFORE; side < SIDES; side++) {
        buffer_add_text(&text, diff->notes[side]);
        add_lines(out, diff_side_names[side], &text);
    }
    json_close(out, '}');
    vec_deinit(&text);
}

void diff_add_json(struct buffer *out, const struct diff *diff)
{
    json_open(out, NULL, '{');
    for (enum diff_side side = BEFORE; side < SIDES; side++)
        json_text(out, diff_side_names[side], diff->names[side]);
    add_outcome(out, diff);
    json_open(out, "events", '[');
    vec_each(event, &diff->events)
        add_event(out, event);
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
