#include "host/view/common/delays_json.h"

#include <inttypes.h>

#include "host/profile/call_tree.h"
#include "host/profile/notes.h"
#include "host/view/common/delay_words.h"
#include "host/view/common/json.h"

enum { STACKS_MAX = 3 };

static void add_number(struct buffer *out, const char *key, uint64_t number)
{
    json_value(out, key, "%" PRIu64, number);
}

/* Takes the text out of `text`. */
static void add_words(struct buffer *out, const char *key, struct buffer *text)
{
    json_text(out, key, buffer_text(text));
    vec_deinit(text);
}

static void add_thread(struct buffer *out, const struct sched_thread *thread, int priority)
{
    struct buffer text = {0};

    json_text(out, "comm", thread->comm);
    json_value(out, "pid", "%d", thread->pid);
    json_value(out, "tid", "%d", thread->tid);
    if (priority == SCHED_UNKNOWN_PRIORITY)
        return;
    words_of_priority(&text, priority);
    add_words(out, "priority", &text);
}

static void add_stack(struct buffer *out, const struct stack_time *each)
{
    char spare[24];

    json_open(out, NULL, '{');
    add_number(out, "ns", each->time);
    json_open(out, "frames", '[');
    for (unsigned i = 0; i < each->stack->depth; i++)
        json_text(out, NULL, frame_name(each->stack->frames[i], spare));
    if (call_stack_is_incomplete(each->stack))
        json_text(out, NULL, CALL_INCOMPLETE_NAME);
    json_close(out, ']');
    json_close(out, '}');
}

/* `outer` is NULL unless it is what went on during a wait. */
static void add_cause_members(struct buffer *out, const struct cause *cause,
                              const struct cause *outer)
{
    const struct frame *function = words_function_of(cause);
    struct buffer text = {0};
    char spare[24];

    json_text(out, "kind", words_of_kind(cause->kind));
    if (outer)
        words_of_inner_cause(&text, outer, cause);
    else
        words_of_cause(&text, cause, true);
    add_words(out, "text", &text);
    add_number(out, "ns", cause->time);
    if (function)
        json_text(out, "function", frame_name(function, spare));
    if (cause->detail)
        json_text(out, "detail", cause->detail);
    if (cause->task) {
        json_open(out, "task", '{');
        add_thread(out, cause->task, cause->priority);
        json_close(out, '}');
    }
    json_open(out, "stacks", '[');
    for (size_t i = 0; i < cause->stacks.count && i < STACKS_MAX; i++)
        add_stack(out, &cause->stacks.items[i]);
    json_close(out, ']');
    json_open(out, "meanwhile", '[');
    vec_each(inner, &cause->inner.list) {
        if (!words_show_inner(cause, *inner))
            break;
        json_open(out, NULL, '{');
        add_cause_members(out, *inner, cause);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_delay(struct buffer *out, const char *key, const struct delay *delay)
{
    json_open(out, key, '{');
    add_thread(out, delay->owner->thread, SCHED_UNKNOWN_PRIORITY);
    add_number(out, "start_ns", delay->start);
    add_number(out, "ns", delay->end - delay->start);
    json_value(out, "cpu", "%d", delay->cpu);
    json_bool(out, "cut", delay->is_cut);
    add_number(out, "usual_ns", delay->division.usual);
    add_number(out, "small_ns", delay->division.small);
    json_open(out, "causes", '[');
    vec_each(cause, &delay->division.causes.list) {
        json_open(out, NULL, '{');
        add_cause_members(out, *cause, NULL);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void add_percentiles(struct buffer *out, const char *key, const struct percentiles *times)
{
    json_open(out, key, '{');
    add_number(out, "count", times->count);
    add_number(out, "p50_ns", times->median);
    add_number(out, "p90_ns", times->p90);
    add_number(out, "p99_ns", times->p99);
    add_number(out, "p99_9_ns", times->p999);
    add_number(out, "max_ns", times->worst);
    json_close(out, '}');
}

static void add_threads(struct buffer *out, const struct delays *delays)
{
    json_open(out, "threads", '[');
    vec_each(each, &delays->threads) {
        const struct thread_delays *owner = *each;

        json_open(out, NULL, '{');
        add_thread(out, owner->thread, owner->cycles.priority);
        json_bool(out, "judged", owner->limit);
        add_number(out, "limit_ns", owner->limit);
        add_number(out, "period_ns", owner->cycles.period);
        add_number(out, "late", owner->late_count);
        add_number(out, "not_judged", owner->cut_count);
        add_percentiles(out, "cycles", &owner->lengths);
        add_percentiles(out, "delays", &owner->waits);
        if (owner->waits.worst)
            add_delay(out, "worst_delay", &owner->worst_wait);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void add_findings(struct buffer *out, const struct delays *delays)
{
    json_open(out, "findings", '[');
    vec_each(finding, &delays->findings) {
        json_open(out, NULL, '{');
        add_thread(out, (*finding)->owner->thread, SCHED_UNKNOWN_PRIORITY);
        add_number(out, "cycles", (*finding)->cycles);
        add_number(out, "worst_ns", (*finding)->worst);
        add_cause_members(out, &(*finding)->cause, NULL);
        json_close(out, '}');
    }
    json_close(out, ']');
}

void delays_add_json(struct buffer *out, const struct delays *delays, size_t late_max)
{
    struct buffer text = {0};

    words_of_verdict(&text, delays);
    add_words(out, "verdict", &text);
    add_number(out, "deadline_ns", delays->deadline);
    add_number(out, "cycles", delays->judged_cycles);
    add_number(out, "late", delays->late.count);
    add_findings(out, delays);
    json_open(out, "late_cycles", '[');
    for (size_t i = 0; i < delays->late.count && i < late_max; i++)
        add_delay(out, NULL, &delays->late.items[i]);
    json_close(out, ']');
    add_threads(out, delays);
    json_open(out, "gaps", '[');
    vec_each(gap, &delays->schedule->gaps) {
        json_open(out, NULL, '{');
        add_number(out, "start_ns", gap->start);
        add_number(out, "ns", gap->end - gap->start);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "unknown", '[');
    words_of_unknowns(&text, delays);
    notes_each(line, buffer_text(&text))
        json_text(out, NULL, line);
    json_close(out, ']');
    vec_deinit(&text);
}
