/* A comparison as text. */
#include <inttypes.h>
#include <math.h>

#include "host/profile/notes.h"
#include "host/view/common/amounts.h"
#include "host/view/diff/diff.h"

enum { AMOUNT_WIDTH = 12, OBJECT_WIDTH_MAX = 32, REGRESSIONS_NAMED = 10 };

static const char *total_name(const struct diff_event *event)
{
    return amount_quantity_name(event->event[AFTER]);
}

static void add_amount(struct buffer *out, const struct diff_event *event, double amount)
{
    amount_print(out, (uint64_t)fmin(fabs(amount), 0x1p63), event->event[AFTER]);
}

static void add_amount_column(struct buffer *out, const struct diff_event *event, double amount,
                              bool is_signed)
{
    struct buffer text = {0};

    buffer_add_text(&text, !is_signed || amount == 0 ? "" : amount > 0 ? "+" : "-");
    add_amount(&text, event, amount);
    buffer_printf(out, "%*s", AMOUNT_WIDTH, buffer_text(&text));
    vec_deinit(&text);
}

/* "+12.5%", or "new". */
static void add_growth(struct buffer *out, const struct diff_row *row, int width)
{
    if (row->weight[BEFORE].period || !row->weight[AFTER].period)
        buffer_printf(out, "%+*.1f%%", width ? width - 1 : 0,
                      diff_percent(row, row->period_change));
    else
        buffer_printf(out, "%*s", width, "new");
}

static char mark_of(const struct diff_row *row)
{
    return diff_regressed(row) ? '!' : row->verdict != DIFF_NOT_SIGNIFICANT ? '*' : ' ';
}

static void add_heading(struct buffer *out, const struct diff *diff, const struct diff_event *event)
{
    const struct diff_row *total = &event->total;

    buffer_printf(out, "#\n# Event '%s'%s\n", event->event[AFTER]->name,
                  event->children ? ", with callees" : "");
    buffer_printf(out, "# Samples: %" PRIu64 " -> %" PRIu64 "\n", total->weight[BEFORE].samples,
                  total->weight[AFTER].samples);
    buffer_printf(out, "# Total %s: ", total_name(event));
    amount_print(out, total->weight[BEFORE].period, event->event[AFTER]);
    buffer_add_text(out, " -> ");
    amount_print(out, total->weight[AFTER].period, event->event[AFTER]);
    buffer_add_text(out, " (");
    add_growth(out, total, 0);
    buffer_add_text(out, ")");
    if (mark_of(total) != ' ')
        buffer_printf(out, " %c", mark_of(total));
    if (diff->options.by_time && total->weight[BEFORE].period)
        buffer_printf(out, ", where noise explains %.1f%%",
                      diff_percent(total, total->period_margin));
    buffer_add_text(out, "\n#\n");
}

static bool is_shown(const struct diff_row *row, double percent_limit)
{
    return diff_regressed(row) || row->share[BEFORE] >= percent_limit ||
           row->share[AFTER] >= percent_limit;
}

static void add_periods(struct buffer *out, const struct diff_event *event,
                        const struct diff_row *row)
{
    for (enum diff_side side = BEFORE; side < SIDES; side++)
        add_amount_column(out, event, (double)row->weight[side].period, false);
}

static void add_numbers(struct buffer *out, const struct diff *diff, const struct diff_event *event,
                        const struct diff_row *row)
{
    if (!diff->options.by_time) {
        buffer_printf(out, "%8.2f%% %7.2f%% %+8.2f %c %7.2f", row->share[BEFORE], row->share[AFTER],
                      row->share_change, mark_of(row), row->share_margin);
        add_periods(out, event, row);
        return;
    }
    add_periods(out, event, row);
    add_amount_column(out, event, row->period_change, true);
    add_growth(out, row, 10);
    buffer_printf(out, " %c", mark_of(row));
    add_amount_column(out, event, row->period_margin, false);
    buffer_printf(out, "%8.2f%% %7.2f%%", row->share[BEFORE], row->share[AFTER]);
}

static void add_table(struct buffer *out, const struct diff *diff, const struct diff_event *event,
                      double percent_limit)
{
    static const char object_heading[] = "Shared Object";
    int width = sizeof object_heading - 1;

    vec_each(row, &event->rows) {
        size_t length = strlen(function_object_name(row->function));

        if (is_shown(row, percent_limit) && length > (size_t)width && length <= OBJECT_WIDTH_MAX)
            width = (int)length;
    }
    buffer_add_text(
        out, diff->options.by_time
                 ? "#        Was         Now      Change    Growth         Noise   Before    After"
                 : "#  Before    After   Change     Noise         Was         Now");
    buffer_printf(out, "  %-*s  Symbol\n", width, object_heading);
    vec_each(row, &event->rows) {
        if (!is_shown(row, percent_limit))
            continue;
        add_numbers(out, diff, event, row);
        buffer_printf(out, "  %-*s  [%c] %s\n", width, function_object_name(row->function),
                      row->function->frame->kernel ? 'k' : '.', row->function->name);
    }
}

static void add_side(struct buffer *out, const struct diff *diff, enum diff_side side)
{
    struct buffer filters = {0};

    buffer_printf(out, "# %s %s\n", side == BEFORE ? "Before:" : "After: ", diff->names[side]);
    notes_describe_filters(diff->profiles[side], &filters);
    notes_each(line, buffer_text(&filters))
        buffer_printf(out, "#         %s\n", line);
    vec_deinit(&filters);
}

void diff_add_text(struct buffer *out, const struct diff *diff, double percent_limit)
{
    add_side(out, diff, BEFORE);
    add_side(out, diff, AFTER);
    buffer_printf(out, "# %s\n# %s beyond sampling noise%s\n", diff->options.basis,
                  diff->options.by_time ? "* marks a change" : "Changes are in points; * marks one",
                  diff->outcome == DIFF_UNGATED ? "" : ", ! a regression");
    vec_each(event, &diff->events) {
        add_heading(out, diff, event);
        add_table(out, diff, event, percent_limit);
    }
    if (diff->outcome != DIFF_UNGATED) {
        buffer_add_text(out, "#\n# ");
        diff_add_summary(out, diff);
        vec_push(out, '\n');
    }
}

/* `count` says how many came before. */
static void name_regression(struct buffer *out, const struct diff_event *event,
                            const struct diff_row *row, size_t *count)
{
    if (!diff_regressed(row) || (*count)++ >= REGRESSIONS_NAMED)
        return;
    buffer_printf(out, "%s%s ", *count > 1 ? ", " : "",
                  row->function ? row->function->name : "the total");
    if (row->slower == DIFF_FAILS)
        add_growth(out, row, 0);
    else
        buffer_printf(out, "%+.2f points", row->share_change);
    buffer_printf(out, " (%s)", event->event[AFTER]->name);
}

static void add_limits(struct buffer *out, const struct diff *diff)
{
    const struct diff_options *options = &diff->options;
    bool gates_time = options->slower.is_set && options->by_time;

    buffer_add_text(out, "by more than ");
    if (options->above.is_set)
        buffer_printf(out, "%g points of share%s", options->above.limit, gates_time ? " or " : "");
    if (gates_time)
        buffer_printf(out, "%g%% in %s", options->slower.limit,
                      diff_is_of_bytes(diff) ? "size" : "time");
}

static void add_failure(struct buffer *out, const struct diff *diff)
{
    size_t count = 0;

    buffer_add_text(out, "Failed. Grew ");
    add_limits(out, diff);
    buffer_add_text(out, ", and beyond the noise: ");
    vec_each(event, &diff->events) {
        name_regression(out, event, &event->total, &count);
        vec_each(row, &event->rows)
            name_regression(out, event, row, &count);
    }
    if (count > REGRESSIONS_NAMED)
        buffer_printf(out, " and %zu more", count - REGRESSIONS_NAMED);
}

static void add_slowdown(struct buffer *out, const struct diff *diff)
{
    buffer_add_text(out, diff_is_of_bytes(diff) ? "Larger." : "Slower.");
    vec_each(event, &diff->events)
        if (event->is_timed && event->total.verdict == DIFF_GREW)
            buffer_printf(out, " The total of %s grew by %.1f%%.", event->event[AFTER]->name,
                          diff_percent(&event->total, event->total.period_change));
    buffer_printf(
        out, " --fail-above %g finds no function at fault; --fail-slower gates on the total too",
        diff->options.above.limit);
}

void diff_add_summary(struct buffer *out, const struct diff *diff)
{
    switch (diff->outcome) {
    case DIFF_UNGATED:
        break;
    case DIFF_PASSED:
        buffer_add_text(out, !diff->options.by_time
                                 ? "Passed, by shares alone. No function grew beyond the noise and "
                             : diff_is_of_bytes(diff)
                                 ? "Passed. Nothing got larger beyond the noise and grew "
                                 : "Passed. Nothing got slower beyond the noise and grew ");
        add_limits(out, diff);
        break;
    case DIFF_SLOWER:
        add_slowdown(out, diff);
        break;
    case DIFF_FAILED:
        add_failure(out, diff);
        break;
    case DIFF_UNDECIDED:
        buffer_add_text(out, diff->events.count ? "Undecided. --fail-slower has no times to go by"
                                                : "Undecided. Nothing was compared");
        break;
    }
}

static void add_time_growth(struct buffer *out, const struct diff_event *event,
                            const struct diff_row *row)
{
    buffer_printf(out, "%s grew from ", row->function ? row->function->name : "the total");
    add_amount(out, event, (double)row->weight[BEFORE].period);
    buffer_add_text(out, " to ");
    add_amount(out, event, (double)row->weight[AFTER].period);
    buffer_printf(out, " of %s (", event->event[AFTER]->name);
    add_growth(out, row, 0);
    buffer_add_text(out, "), where noise explains ");
    add_amount(out, event, row->period_margin);
}

static void add_finding(struct buffer *out, const struct diff *diff, const struct diff_event *event,
                        const struct diff_row *row)
{
    bool fails = diff_regressed(row);

    if (row->above == DIFF_PASSES && row->slower == DIFF_PASSES)
        return;
    buffer_add_text(out, fails ? "regression: " : "too few samples to tell: ");
    if (row->slower >= row->above || (diff->options.by_time && row->verdict != DIFF_GREW))
        add_time_growth(out, event, row);
    else
        buffer_printf(
            out, "%s grew from %.2f%% to %.2f%% of %s: %+.2f points, where noise explains %.2f",
            row->function->name, row->share[BEFORE], row->share[AFTER], event->event[AFTER]->name,
            row->share_change, row->share_margin);
    if (!fails && diff_is_of_bytes(diff))
        buffer_add_text(out, "; record with a shorter interval, as in --heap=2K");
    else if (!fails)
        buffer_add_text(out, diff->options.by_time ? "; raise -F, or give the command more work"
                                                   : "; record for longer");
    vec_push(out, '\n');
}

void diff_add_findings(struct buffer *out, const struct diff *diff)
{
    vec_each(skip, &diff->skipped)
        buffer_printf(out, "skipped the event '%s': only %s has samples of it\n", skip->event->name,
                      diff->names[skip->side]);
    vec_each(event, &diff->events) {
        add_finding(out, diff, event, &event->total);
        vec_each(row, &event->rows)
            add_finding(out, diff, event, row);
    }
    if (!diff->events.count)
        buffer_add_text(out, "nothing was compared: no event has samples in both recordings; "
                             "record both with the same -e\n");
    else if (diff->options.slower.is_set && !diff->options.by_time)
        buffer_printf(out,
                      "--fail-slower needs times. %s; record a whole command on both sides, or "
                      "give --by time if both did the same work\n",
                      diff->options.basis);
}
