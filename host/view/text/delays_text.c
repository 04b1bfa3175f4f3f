#include "host/view/text/delays_text.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/call_tree.h"
#include "host/profile/notes.h"
#include "host/view/common/amounts.h"
#include "host/view/common/delay_words.h"
#include "host/view/common/format.h"

enum {
    TIME_WIDTH = 9,
    NAME_WIDTH = 24,
    INDENT = 4,
    /* Of a stack, the innermost of these many frames are shown. */
    KERNEL_FRAMES = 2,
    USER_FRAMES = 8,
    STACK_SHARE = 5, /* Beside the first, stacks with this fraction of their cause are shown. */
};

static void add_time(struct buffer *out, uint64_t time)
{
    struct buffer text = {0};

    amount_print_time(&text, time);
    format_text(out, buffer_text(&text), TIME_WIDTH);
    vec_deinit(&text);
}

/* Every wait ends in the same few functions, which say nothing. */
static unsigned first_telling_frame(const struct stack *stack)
{
    unsigned first = 0;

    while (first + 1 < stack->depth && stack->frames[first]->kernel &&
           stack->frames[first]->symbol &&
           (strstr(stack->frames[first]->symbol->name, "schedule") ||
            strstr(stack->frames[first]->symbol->name, "_raw_spin_") ||
            strstr(stack->frames[first]->symbol->name, "perf_")))
        first++;
    return first;
}

static void add_stack(struct buffer *out, const struct stack *stack, size_t indent)
{
    unsigned counts[2] = {0}, first = first_telling_frame(stack);
    char spare[24];

    format_repeat(out, ' ', indent);
    for (unsigned i = first; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        unsigned most = frame->kernel ? KERNEL_FRAMES : USER_FRAMES;
        unsigned count = ++counts[frame->kernel];

        if (count <= most)
            buffer_printf(out, "%s%s%s", i > first ? " < " : "", frame_name(frame, spare),
                          frame->kernel ? " [k]" : "");
        else if (count == most + 1)
            buffer_add_text(out, " < ...");
    }
    if (call_stack_is_incomplete(stack))
        buffer_add_text(out, " < " CALL_INCOMPLETE_NAME);
    format_char(out, '\n');
}

static void add_stacks(struct buffer *out, const struct cause *cause, size_t indent)
{
    vec_each(each, &cause->stacks)
        if (each == cause->stacks.items ||
            (each->time >= cause->time / STACK_SHARE && !each->stack->leaf->kernel))
            add_stack(out, each->stack, indent);
}

/* What the task that was waited for did, and so on down the chain. */
static void add_meanwhile(struct buffer *out, const struct cause *cause, size_t indent,
                          bool with_stacks)
{
    vec_each(inner, &cause->inner.list) {
        if (!words_show_inner(cause, *inner))
            break;
        format_repeat(out, ' ', indent);
        buffer_printf(out, "%.0f%% of that time, ",
                      100 * (double)(*inner)->time / (double)cause->time);
        words_of_inner_cause(out, cause, *inner);
        format_char(out, '\n');
        if (with_stacks)
            add_stacks(out, *inner, indent + INDENT);
        add_meanwhile(out, *inner, indent + INDENT, with_stacks);
    }
}

static void add_rest(struct buffer *out, size_t count, size_t shown)
{
    if (count > shown)
        buffer_printf(out, "  ... and %zu more, which --lines shows\n", count - shown);
}

static void add_findings(struct buffer *out, const struct delays *delays, size_t rows)
{
    if (delays->findings.count)
        buffer_add_text(out, "\nWhat to mend, by the time that it cost:\n");
    for (size_t i = 0; i < delays->findings.count && i < rows; i++) {
        const struct cause_group *finding = delays->findings.items[i];

        buffer_printf(out, "\n%2zu. %s ", i + 1, finding->owner->thread->comm);
        words_of_cause(out, &finding->cause, true);
        format_char(out, '\n');
        format_repeat(out, ' ', INDENT);
        amount_print_time(out, finding->cause.time);
        buffer_printf(out, " in %" PRIu64 " late cycle", finding->cycles);
        if (finding->cycles > 1) {
            buffer_add_text(out, "s, at worst ");
            amount_print_time(out, finding->worst);
        }
        format_char(out, '\n');
        add_stacks(out, &finding->cause, 2 * INDENT);
        add_meanwhile(out, &finding->cause, INDENT, true);
    }
    add_rest(out, delays->findings.count, rows);
}

static void add_percentiles(struct buffer *out, const struct percentiles *times)
{
    const uint64_t values[] = {times->median, times->p90, times->p99, times->p999, times->worst};

    format_decimal(out, times->count, TIME_WIDTH - 1, ' ');
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        format_char(out, ' ');
        add_time(out, values[i]);
    }
}

static void add_thread_columns(struct buffer *out, const struct thread_delays *owner)
{
    size_t start = out->count;

    buffer_add_text(out, "  ");
    words_of_thread(out, owner->thread);
    format_char(out, ' ');
    format_pad(out, start, NAME_WIDTH + 2);
}

static void add_table_head(struct buffer *out, const char *title, const char *last)
{
    buffer_printf(out, "\n%s:\n  %-*s%*s %*s %*s %*s %*s %*s  %s\n", title, NAME_WIDTH, "Thread",
                  TIME_WIDTH - 1, "Count", TIME_WIDTH, "Median", TIME_WIDTH, "90%", TIME_WIDTH,
                  "99%", TIME_WIDTH, "99.9%", TIME_WIDTH, "Worst", last);
}

static void add_cycle_table(struct buffer *out, const struct delays *delays, size_t rows)
{
    size_t count = 0;

    vec_each(each, &delays->threads) {
        const struct thread_delays *owner = *each;

        if (!owner->lengths.count || !(owner->limit || owner->is_left_out) || count++ >= rows)
            continue;
        if (count == 1)
            add_table_head(out, "Cycles, from when each was due to the next wait", "Late, period");
        add_thread_columns(out, owner);
        add_percentiles(out, &owner->lengths);
        if (owner->limit)
            buffer_printf(out, "  %" PRIu64, owner->late_count);
        else
            buffer_add_text(out, "  not judged");
        if (owner->cycles.period) {
            buffer_add_text(out, ", ");
            amount_print_time(out, owner->cycles.period);
        }
        format_char(out, '\n');
    }
    add_rest(out, count, rows);
}

static void add_wait_table(struct buffer *out, const struct delays *delays, size_t rows)
{
    size_t count = 0;

    vec_each(each, &delays->threads) {
        const struct thread_delays *owner = *each;
        const struct causes *causes = &owner->worst_wait.division.causes;

        if (!causes->list.count || count++ >= rows)
            continue;
        if (count == 1)
            add_table_head(out, "Delays, from being ready to running", "Priority");
        add_thread_columns(out, owner);
        add_percentiles(out, &owner->waits);
        if (owner->cycles.priority != SCHED_UNKNOWN_PRIORITY)
            buffer_add_text(out, "  ");
        words_of_priority(out, owner->cycles.priority);
        buffer_add_text(out, "\n      at ");
        format_time(out, owner->worst_wait.start, 0, false);
        buffer_add_text(out, " it ");
        words_of_cause(out, causes->list.items[0], false);
        format_char(out, '\n');
    }
    add_rest(out, count, rows);
}

static void add_part(struct buffer *out, uint64_t time)
{
    format_repeat(out, ' ', INDENT);
    add_time(out, time);
    buffer_add_text(out, "  ");
}

static void add_late_cycle(struct buffer *out, const struct delay *late)
{
    const struct division *division = &late->division;

    buffer_add_text(out, "\n  ");
    words_of_thread(out, late->owner->thread);
    buffer_add_text(out, " at ");
    format_time(out, late->start, 0, false);
    buffer_add_text(out, late->is_cut ? " took at least " : " took ");
    amount_print_time(out, late->end - late->start);
    format_char(out, '\n');
    vec_each(cause, &division->causes.list) {
        add_part(out, (*cause)->time);
        words_of_cause(out, *cause, true);
        format_char(out, '\n');
        add_meanwhile(out, *cause, 2 * INDENT + TIME_WIDTH, false);
    }
    if (division->small) {
        add_part(out, division->small);
        buffer_add_text(out, "in parts too small to blame\n");
    }
    if (division->usual) {
        add_part(out, division->usual);
        buffer_add_text(out, "as in its usual cycles\n");
    }
}

void delays_print(struct buffer *out, const struct delays *delays, size_t rows)
{
    struct buffer unknowns = {0};

    words_of_verdict(out, delays);
    format_char(out, '\n');
    words_of_unknowns(&unknowns, delays);
    notes_each(line, buffer_text(&unknowns))
        buffer_printf(out, "Note: %s\n", line);
    vec_deinit(&unknowns);
    add_findings(out, delays, rows);
    add_cycle_table(out, delays, rows);
    add_wait_table(out, delays, rows);
    if (delays->late.count)
        buffer_add_text(out, "\nThe worst cycles:\n");
    for (size_t i = 0; i < delays->late.count && i < rows; i++)
        add_late_cycle(out, &delays->late.items[i]);
    add_rest(out, delays->late.count, rows);
}
