#include "host/view/common/delay_words.h"

#include <inttypes.h>

#include "host/view/common/amounts.h"

enum { NAMES_MAX = 5, INNER_SHARE = 20, HIGHEST_REAL_TIME_PRIORITY = 99 };

static const char *const kind_names[] = {
    [CAUSE_PREEMPTED] = "preempted",
    [CAUSE_IDLE_CPU] = "idle-cpu",
    [CAUSE_LOCK] = "lock",
    [CAUSE_OTHER_TASK] = "other-task",
    [CAUSE_SLEEP] = "sleep",
    [CAUSE_FAULTS] = "page-faults",
    [CAUSE_SYSTEM_CALL] = "system-call",
    [CAUSE_KERNEL] = "kernel",
    [CAUSE_INTERRUPTS] = "interrupts",
    [CAUSE_OWN_CODE] = "own-code",
    [CAUSE_UNSAMPLED] = "unsampled",
    [CAUSE_UNEXPLAINED] = "unexplained",
};

const char *words_of_kind(enum cause_kind kind)
{
    return kind_names[kind];
}

void words_of_thread(struct buffer *out, const struct sched_thread *thread)
{
    buffer_printf(out, "%s (%d)", thread->comm, thread->tid);
}

void words_of_priority(struct buffer *out, int priority)
{
    if (priority < 0)
        buffer_add_text(out, "SCHED_DEADLINE");
    else if (priority < SCHED_FIRST_NORMAL_PRIORITY)
        buffer_printf(out, "real-time priority %d", HIGHEST_REAL_TIME_PRIORITY - priority);
    else if (priority != SCHED_UNKNOWN_PRIORITY)
        buffer_printf(out, "nice %d", priority - SCHED_NICE_0_PRIORITY);
}

const struct frame *words_function_of(const struct cause *cause)
{
    return cause->kind == CAUSE_PREEMPTED ? cause->busiest : cause->function;
}

bool words_show_inner(const struct cause *outer, const struct cause *inner)
{
    return inner->time >= outer->time / INNER_SHARE;
}

static void add_task(struct buffer *out, const struct cause *cause)
{
    buffer_printf(out, "%s (%d%s", cause->task->comm, cause->task->tid,
                  cause->priority == SCHED_UNKNOWN_PRIORITY ? "" : ", ");
    words_of_priority(out, cause->priority);
    buffer_add_text(out, ")");
}

static void add_function(struct buffer *out, const char *before, const struct frame *frame)
{
    if (frame)
        buffer_printf(out, "%s%s", before,
                      frame->symbol ? frame->symbol->name : frame_object_name(frame));
}

static void add_system_call(struct buffer *out, const struct cause *cause, const char *if_unnamed)
{
    if (cause->detail)
        buffer_printf(out, " in the system call %s", cause->detail);
    else
        buffer_add_text(out, if_unnamed);
    add_function(out, cause->detail || *if_unnamed ? ", from " : " in ", cause->function);
}

static void add_preemption(struct buffer *out, const struct cause *cause)
{
    buffer_add_text(out, "was ready while ");
    add_task(out, cause);
    buffer_add_text(out, " ran");
    add_function(out, ", in ", cause->busiest);
    if (cause->is_inverted)
        buffer_add_text(out, "; that priority is lower, so the kernel couldn't preempt it, or "
                             "throttled real-time tasks");
}

static void add_lock(struct buffer *out, const struct cause *cause)
{
    buffer_add_text(out, "waited for a lock");
    add_function(out, " in ", cause->function);
    if (!cause->task) {
        buffer_add_text(out, ", whose holder is unknown");
        return;
    }
    buffer_add_text(out, cause->is_last_holder ? ", last held by " : ", held by ");
    add_task(out, cause);
}

void words_of_cause(struct buffer *out, const struct cause *cause, bool is_excess)
{
    switch (cause->kind) {
    case CAUSE_PREEMPTED:
        add_preemption(out, cause);
        break;
    case CAUSE_IDLE_CPU:
        buffer_add_text(out, "was ready while its CPU was idle: waking it took that long, or the "
                             "kernel throttled the thread");
        break;
    case CAUSE_LOCK:
        add_lock(out, cause);
        break;
    case CAUSE_OTHER_TASK:
        buffer_add_text(out, "waited for ");
        add_task(out, cause);
        add_system_call(out, cause, "");
        break;
    case CAUSE_SLEEP:
        buffer_add_text(out, "slept");
        add_system_call(out, cause, "");
        break;
    case CAUSE_FAULTS:
        buffer_add_text(out, "took page faults");
        add_function(out, " in ", cause->function);
        break;
    case CAUSE_SYSTEM_CALL:
        buffer_add_text(out, is_excess ? "ran long" : "ran");
        add_system_call(out, cause, " in a system call");
        break;
    case CAUSE_KERNEL:
        buffer_add_text(out, "ran in the kernel");
        add_function(out, ", under ", cause->function);
        break;
    case CAUSE_INTERRUPTS:
        buffer_printf(out, "was held up by interrupts%s%s", cause->detail ? ": " : "",
                      cause->detail ?: "");
        break;
    case CAUSE_OWN_CODE:
        buffer_add_text(out, is_excess ? "ran its own code longer than usual" : "ran its own code");
        add_function(out, ", in ", cause->function);
        break;
    case CAUSE_UNSAMPLED:
        buffer_add_text(out, "ran, and no sample shows where");
        break;
    default:
        buffer_printf(out, "lost time that can't be explained: %s", cause->detail);
    }
    if (cause->may_be_interrupts)
        buffer_add_text(out, ", or was held up by interrupts there");
}

void words_of_inner_cause(struct buffer *out, const struct cause *outer, const struct cause *inner)
{
    if (outer->task) {
        buffer_printf(out, "%s ", outer->task->comm);
        words_of_cause(out, inner, false);
    } else if (inner->task) {
        add_task(out, inner);
        buffer_add_text(out, " ran on its CPU");
        add_function(out, ", in ", inner->busiest);
    } else {
        buffer_add_text(out, inner->kind == CAUSE_IDLE_CPU ? "its CPU was idle"
                                                           : "what its CPU did is unknown");
    }
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void add_names(struct buffer *out, const struct delays *delays, bool of_left_out)
{
    size_t count = 0;

    vec_each(owner, &delays->threads) {
        if (!(of_left_out ? (*owner)->is_left_out : (*owner)->limit) || count++ >= NAMES_MAX)
            continue;
        buffer_add_text(out, count > 1 ? ", " : "");
        words_of_thread(out, (*owner)->thread);
    }
    if (count > NAMES_MAX)
        buffer_printf(out, " and %zu more", count - NAMES_MAX);
}

void words_of_verdict(struct buffer *out, const struct delays *delays)
{
    if (!delays->judged_cycles) {
        buffer_printf(out, "No thread%s has cycles: none waits again and again at one place.",
                      delays->threads_were_named ? " that the filters choose" : "");
        return;
    }
    if (delays->late.count)
        buffer_printf(out, "%zu", delays->late.count);
    else
        buffer_add_text(out, "None");
    buffer_printf(out, " of %" PRIu64 " cycle%s of ", delays->judged_cycles,
                  plural(delays->judged_cycles));
    add_names(out, delays, false);
    if (delays->deadline) {
        buffer_add_text(out, " missed the deadline of ");
        amount_print_time(out, delays->deadline);
    } else {
        buffer_add_text(out, " took much longer than usual");
    }
    buffer_add_text(out, ".");
}

static void add_gaps(struct buffer *lines, const struct delays *delays)
{
    const struct schedule *schedule = delays->schedule;
    uint64_t time = 0;

    if (!schedule->gaps.count)
        return;
    vec_each(gap, &schedule->gaps)
        time += gap->end - gap->start;
    buffer_printf(lines, "%zu gap%s of ", schedule->gaps.count, plural(schedule->gaps.count));
    amount_print_time(lines, time);
    buffer_add_text(lines, " in all, where records were lost or not sent; nothing is known of the "
                           "cycles in there\n");
}

void words_of_unknowns(struct buffer *lines, const struct delays *delays)
{
    const struct sched_contents *contents = &delays->schedule->contents;
    bool some_are_left_out = false;

    vec_each(owner, &delays->threads)
        some_are_left_out |= (*owner)->is_left_out;
    if (some_are_left_out) {
        buffer_add_text(lines, "other periodic threads weren't judged: ");
        add_names(lines, delays, true);
        buffer_add_text(lines, "; choose threads with --comms or --tid\n");
    }
    add_gaps(lines, delays);
    if (!contents->has_wakeups)
        buffer_add_text(lines,
                        "no wake-ups were recorded, so who held a lock is unknown, and so is "
                        "the wait for a CPU after any but a periodic sleep\n");
    if (!contents->has_priorities)
        buffer_add_text(lines, "priorities are unknown, for lack of the scheduler's tracepoints; a "
                               "kernel with CONFIG_EVENT_TRACING has them\n");
    if (!contents->has_interrupts)
        buffer_add_text(lines, "interrupts weren't recorded, so a hard one's time can't be told "
                               "from that of the code that it interrupted\n");
    if (!contents->waits || !delays->schedule->timer)
        buffer_add_text(lines, "it wasn't recorded with --sched, so it may lack the stacks that "
                               "tell waits apart and show what ran\n");
}
