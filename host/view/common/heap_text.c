#include "host/view/common/heap_text.h"

#include <inttypes.h>
#include <math.h>

#include "host/profile/call_tree.h"
#include "host/profile/heap_limits.h"
#include "host/profile/source_line.h"
#include "host/view/common/amounts.h"
#include "host/view/common/json.h"

enum { SUSPECTS_SHOWN = 10, LEVELLED_SHOWN = 5, LEVELLED_FRAMES = 3 };

const struct heap_summary *heap_summary_of(const struct profile *profile)
{
    const struct heap_summary *heap = profile->provenance ? profile->provenance->heap : NULL;

    return heap && heap->point_count ? heap : NULL;
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void add_rate(struct buffer *out, double bytes)
{
    amount_print_size(out, (uint64_t)fmin(bytes, 0x1p63));
}

static void add_totals(struct buffer *out, const struct heap_summary *heap)
{
    buffer_printf(out, "Heap%s, from %.3f to %.3f s:\n  live       ",
                  heap->not_covered.count ? " of the part that is covered" : "",
                  seconds(heap->start), seconds(heap->end));
    amount_print_size(out, heap->live);
    buffer_printf(out, " at %.3f s", seconds(heap->live_time));
    if (heap->resident) {
        buffer_add_text(out, ", when RSS was ");
        amount_print_size(out, heap->resident);
    }
    buffer_add_text(out, heap->brief ? "\n  peak       at least " : "\n  peak       ");
    amount_print_size(out, heap->peak);
    buffer_printf(out, " at %.3f s\n  allocated  ", seconds(heap->peak_time));
    amount_print_size(out, heap->allocated);
    buffer_add_text(out, "\n\n");
}

/* Without line tables, the address is what tells two calls in one function apart. */
static void add_frame(struct buffer *out, const struct frame *frame)
{
    struct source_line line = frame_source_line(frame, false);
    char spare[24];

    buffer_printf(out, "      %s  ", frame_name(frame, spare));
    if (line.name)
        buffer_printf(out, "%s:%u\n", line.name, line.line);
    else
        buffer_printf(out, "%s+0x%" PRIx64 "\n", frame_object_name(frame), frame->address);
}

static void add_suspect(struct buffer *out, size_t number, const struct heap_trend *trend)
{
    buffer_printf(out, "%3zu. ", number);
    add_rate(out, trend->bytes_an_hour);
    buffer_add_text(out, " an hour (95%: ");
    add_rate(out, trend->least);
    buffer_add_text(out, " to ");
    add_rate(out, trend->most);
    buffer_add_text(out, "), ");
    amount_print_size(out, trend->live);
    buffer_printf(out, " live, in %s %d\n", trend->task->comm, trend->task->pid);
    for (unsigned i = 0; i < trend->stack->depth; i++)
        add_frame(out, trend->stack->frames[i]);
    if (call_stack_is_incomplete(trend->stack))
        buffer_printf(out, "      %s\n", CALL_INCOMPLETE_NAME);
}

static void add_levelled(struct buffer *out, const struct heap_trend *trend)
{
    char spare[24];

    buffer_add_text(out, "     ");
    amount_print_size(out, trend->live);
    buffer_printf(out, " live, in %s %d: ", trend->task->comm, trend->task->pid);
    for (unsigned i = 0; i < trend->stack->depth && i < LEVELLED_FRAMES; i++)
        buffer_printf(out, "%s%s", i ? " < " : "", frame_name(trend->stack->frames[i], spare));
    vec_push(out, '\n');
}

static void add_rest(struct buffer *out, size_t count, size_t shown)
{
    if (count > shown)
        buffer_printf(out, "     and %zu more, which --json lists\n", count - shown);
}

void heap_add_doubts(struct buffer *lines, const struct heap_summary *heap)
{
    uint64_t other_growth = heap_limits_other_growth(heap);

    if (!heap->suspects.count && heap->not_judged.bytes_an_hour > 0) {
        buffer_add_text(lines, "A leak of less than ");
        add_rate(lines, heap->not_judged.bytes_an_hour);
        buffer_add_text(lines, " an hour could go unseen; record for longer, or with fewer BYTES "
                               "in --heap=BYTES.\n");
    }
    if (other_growth) {
        buffer_add_text(lines, "In the second half RSS grew by ");
        amount_print_size(lines, other_growth);
        buffer_add_text(lines, " more than the heap, as for stacks, files, new processes, "
                               "fragments, brk or mprotect; record -e page-faults -c 1 -g shows "
                               "who touched it.\n");
    }
}

void heap_add_text(struct buffer *lines, const struct heap_summary *heap)
{
    size_t count;

    add_totals(lines, heap);
    count = lines->count;
    heap_limits_describe(heap, lines);
    if (lines->count > count)
        vec_push(lines, '\n');
    if (heap->suspects.count)
        buffer_add_text(lines, "Leak suspects, whose live bytes keep growing:\n");
    else if (heap->not_covered.count || heap->not_judged.processes)
        buffer_add_text(lines,
                        "No leak suspects in the part that was judged; the rest is unknown.\n");
    else
        buffer_add_text(lines, "No leak suspects.\n");
    for (size_t i = 0; i < heap->suspects.count && i < SUSPECTS_SHOWN; i++)
        add_suspect(lines, i + 1, &heap->suspects.items[i]);
    add_rest(lines, heap->suspects.count, SUSPECTS_SHOWN);
    heap_add_doubts(lines, heap);
    if (heap->levelled.count)
        buffer_add_text(lines, "\nGrew, but not steadily up to the end, as a cache does:\n");
    for (size_t i = 0; i < heap->levelled.count && i < LEVELLED_SHOWN; i++)
        add_levelled(lines, &heap->levelled.items[i]);
    add_rest(lines, heap->levelled.count, LEVELLED_SHOWN);
}

void heap_add_stack_json(struct buffer *json, const struct stack *stack)
{
    char spare[24];

    json_open(json, "stack", '[');
    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        struct source_line line = frame_source_line(frame, false);

        json_open(json, NULL, '{');
        json_text(json, "symbol", frame_name(frame, spare));
        json_text(json, "dso", frame_object_name(frame));
        json_value(json, "address", "\"0x%" PRIx64 "\"", frame->address);
        if (line.name) {
            json_text(json, "file", line.name);
            json_value(json, "line", "%u", line.line);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
    json_bool(json, "incomplete", call_stack_is_incomplete(stack));
}

static void add_number(struct buffer *json, const char *name, uint64_t value)
{
    json_value(json, name, "%" PRIu64, value);
}

static void add_trends_json(struct buffer *json, const char *name, const struct heap_trends *trends)
{
    json_open(json, name, '[');
    vec_each(trend, trends) {
        json_open(json, NULL, '{');
        json_text(json, "comm", trend->task->comm);
        json_value(json, "pid", "%d", trend->task->pid);
        add_number(json, "live", trend->live);
        json_value(json, "bytes_an_hour", "%.0f", trend->bytes_an_hour);
        json_value(json, "least", "%.0f", trend->least);
        json_value(json, "most", "%.0f", trend->most);
        heap_add_stack_json(json, trend->stack);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_limits_json(struct buffer *json, const struct heap_summary *heap)
{
    add_number(json, "brief", heap->brief);
    json_open(json, "not_judged", '{');
    add_number(json, "processes", heap->not_judged.processes);
    add_number(json, "live", heap->not_judged.live);
    json_value(json, "bytes_an_hour", "%.0f", heap->not_judged.bytes_an_hour);
    json_close(json, '}');
    add_number(json, "other_growth", heap_limits_other_growth(heap));
    json_open(json, "not_covered", '[');
    vec_each(omission, &heap->not_covered) {
        json_open(json, NULL, '{');
        json_text(json, "reason", heap_limits_reason_name(omission->reason));
        json_text(json, "comm", omission->comm);
        json_value(json, "pid", "%d", omission->pid);
        add_number(json, "processes", omission->processes);
        add_number(json, "since_ns", omission->since);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void heap_add_json(struct buffer *json, const struct heap_summary *heap)
{
    add_number(json, "start_ns", heap->start);
    add_number(json, "end_ns", heap->end);
    add_number(json, "live", heap->live);
    add_number(json, "live_ns", heap->live_time);
    add_number(json, "resident", heap->resident);
    add_number(json, "peak", heap->peak);
    add_number(json, "peak_ns", heap->peak_time);
    add_number(json, "allocated", heap->allocated);
    add_number(json, "unconfirmed", heap->unconfirmed);
    add_limits_json(json, heap);
    add_trends_json(json, "suspects", &heap->suspects);
    add_trends_json(json, "levelled", &heap->levelled);
}
