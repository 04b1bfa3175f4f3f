/* The schedule, as the ftrace events from which Perfetto draws its CPUs and threads. */
#include "host/view/common/amounts.h"
#include "host/view/common/delay_words.h"
#include "host/view/export/perfetto.h"

/* The field numbers of each message. */
enum { BUNDLE_CPU = 1, BUNDLE_EVENT };
enum { FTRACE_TIME = 1, FTRACE_TID, FTRACE_SWITCH = 4, FTRACE_WAKING = 20 };
enum { SWITCH_PREV = 1, SWITCH_PREV_STATE = 4, SWITCH_NEXT };
enum { WAKING_TASK = 1, WAKING_TARGET_CPU = 5 };
/* After the first of a task's three fields. */
enum { TASK_COMM, TASK_TID, TASK_PRIORITY };

enum { STATE_RUNNABLE, STATE_SLEEPING, STATE_UNINTERRUPTIBLE };
enum { BUNDLE_BYTES = 1 << 15 };

/* Perfetto has no unknown state, so this thread fills the gaps. Linux never gives out its id. */
static const struct sched_thread unknown = {.pid = 1 << 22, .tid = 1 << 22, .comm = "[unknown]"};
static const struct sched_run idle = {.priority = SCHED_NICE_0_PRIORITY};

struct bundler {
    struct perfetto *trace;
    struct buffer event;
    int cpu; /* Of the events in the trace's `message`. */
};

static void end_bundle(struct bundler *bundler)
{
    if (!bundler->trace->message.count)
        return;
    put_number(&bundler->trace->message, BUNDLE_CPU, (uint64_t)bundler->cpu);
    perfetto_put_packet(bundler->trace, PACKET_FTRACE_EVENTS);
}

/* Its own fields are in the trace's `part`. */
static void put_event(struct bundler *bundler, int cpu, uint64_t time,
                      const struct sched_thread *running, unsigned field)
{
    struct perfetto *trace = bundler->trace;

    if (cpu != bundler->cpu || trace->message.count > BUNDLE_BYTES)
        end_bundle(bundler);
    bundler->cpu = cpu;
    put_number(&bundler->event, FTRACE_TIME, time);
    put_number(&bundler->event, FTRACE_TID, running ? (uint64_t)running->tid : 0);
    put_message(&bundler->event, field, &trace->part);
    put_message(&trace->message, BUNDLE_EVENT, &bundler->event);
}

static void put_task(struct buffer *out, unsigned first, const struct sched_thread *thread,
                     int priority)
{
    put_text(out, first + TASK_COMM, thread ? thread->comm : "swapper");
    put_number(out, first + TASK_TID, thread ? (uint64_t)thread->tid : 0);
    if (priority != SCHED_UNKNOWN_PRIORITY)
        put_number(out, first + TASK_PRIORITY, (uint64_t)(int64_t)priority);
}

static const struct sched_span *span_at(const struct sched_thread *thread, uint64_t time)
{
    schedule_each(span, &thread->spans, time, time + 1) return span;
    return NULL;
}

static unsigned state_after(const struct sched_run *run)
{
    const struct sched_span *span = run->thread ? span_at(run->thread, run->end) : NULL;

    if (!run->thread || (span && span->state != SPAN_BLOCKED))
        return STATE_RUNNABLE;
    return span && span->letter == 'D' ? STATE_UNINTERRUPTIBLE : STATE_SLEEPING;
}

static void put_switch(struct bundler *bundler, int cpu, uint64_t time,
                       const struct sched_run *prev, const struct sched_run *next)
{
    struct buffer *part = &bundler->trace->part;

    put_task(part, SWITCH_PREV, prev->thread, prev->priority);
    put_number(part, SWITCH_PREV_STATE, state_after(prev));
    put_task(part, SWITCH_NEXT, next->thread, next->priority);
    put_event(bundler, cpu, time, prev->thread, FTRACE_SWITCH);
}

static bool is_shown(const struct filter *filter, int cpu, uint64_t start, uint64_t end)
{
    return !filter || (filter_covers_cpu(filter, cpu) && filter_covers_any_of(filter, start, end));
}

static int compare_ends(const void *left, const void *right)
{
    const struct sched_run *a = left, *b = right;

    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* `prev` is the CPU's latest run, and becomes this one. */
static void put_run(struct bundler *bundler, int cpu, struct sched_run *prev,
                    const struct sched_run *run)
{
    if (prev->thread && prev->end != run->start) {
        put_switch(bundler, cpu, prev->end, prev, &idle);
        *prev = idle;
    }
    if (prev->thread || run->thread)
        put_switch(bundler, cpu, run->start, prev, run);
    *prev = *run;
}

static void put_runs(struct bundler *bundler, const struct schedule *schedule, int cpu,
                     const struct filter *filter)
{
    VEC(struct sched_run) runs = {0};
    struct sched_run prev = idle;

    vec_each(run, &schedule->cpus.items[cpu].runs)
        vec_push(&runs, *run);
    vec_each(gap, &schedule->gaps)
        vec_push(&runs, (struct sched_run){gap->start, gap->end, &unknown, SCHED_UNKNOWN_PRIORITY});
    vec_sort(&runs, compare_ends);
    vec_each(run, &runs) {
        /* This CPU's runs may be known for longer than those of the one that lost records. */
        run->start = run->start > prev.end ? run->start : prev.end;
        if (is_shown(filter, cpu, run->start, run->end))
            put_run(bundler, cpu, &prev, run);
    }
    if (prev.thread)
        put_switch(bundler, cpu, prev.end, &prev, &idle);
    vec_deinit(&runs);
}

static void put_wakeups(struct bundler *bundler, const struct sched_thread *thread,
                        const struct filter *filter)
{
    for (size_t i = 0; i + 1 < thread->spans.count; i++) {
        const struct sched_span *wait = &thread->spans.items[i], *ready = wait + 1;

        if (wait->state != SPAN_BLOCKED || wait->woken_by == WAKER_UNKNOWN || ready->cpu < 0 ||
            !is_shown(filter, ready->cpu, wait->end, wait->end))
            continue;

        const struct sched_span *waking = wait->waker ? span_at(wait->waker, wait->end) : NULL;

        put_task(&bundler->trace->part, WAKING_TASK, thread, ready->priority);
        put_number(&bundler->trace->part, WAKING_TARGET_CPU, (uint64_t)ready->cpu);
        put_event(bundler, waking && waking->cpu >= 0 ? waking->cpu : ready->cpu, wait->end,
                  wait->waker, FTRACE_WAKING);
    }
}

static void put_interrupts(struct perfetto *trace, int number, const struct sched_cpu *cpu,
                           const struct filter *filter)
{
    char name[48];

    if (!cpu->interrupts.count)
        return;
    snprintf(name, sizeof name, "Long interrupts on CPU %d", number);

    uint64_t track = perfetto_add_track(trace, name, NULL);

    vec_each(interrupt, &cpu->interrupts)
        if (is_shown(filter, number, interrupt->start, interrupt->end))
            perfetto_put_slice(trace, track, interrupt->start, interrupt->end, interrupt->name,
                               NULL);
}

static void describe_causes(struct buffer *out, const struct causes *causes,
                            const struct cause *outer)
{
    char spare[24];

    vec_each(each, &causes->list) {
        const struct cause *cause = *each;

        if (outer && !words_show_inner(outer, cause))
            break;
        amount_print_time(out, cause->time);
        buffer_add_text(out, outer ? " of that: " : ": ");
        if (outer)
            words_of_inner_cause(out, outer, cause);
        else
            words_of_cause(out, cause, true);
        for (unsigned i = 0; cause->stacks.count && i < cause->stacks.items->stack->depth; i++)
            buffer_printf(out, "\n    %s",
                          frame_name(cause->stacks.items->stack->frames[i], spare));
        buffer_add_text(out, "\n");
        describe_causes(out, &cause->inner, cause);
    }
}

static void put_late_cycles(struct perfetto *trace, const struct delays *delays)
{
    struct buffer name = {0}, details = {0};
    struct table tracks = {0};

    vec_each(late, &delays->late) {
        const struct sched_thread *thread = late->owner->thread;
        const struct causes *causes = &late->division.causes;
        uintptr_t track = (uintptr_t)table_get(&tracks, thread->index);

        if (!track) {
            track = perfetto_add_track(trace, "Late cycles", thread);
            table_add(&tracks, thread->index, (void *)track);
        }
        name.count = details.count = 0;
        buffer_add_text(&name, "late: ");
        if (causes->list.count)
            words_of_cause(&name, causes->list.items[0], true);
        describe_causes(&details, causes, NULL);
        perfetto_put_slice(trace, track, late->start, late->end, buffer_text(&name),
                           buffer_text(&details));
    }
    table_deinit(&tracks);
    vec_deinit(&name);
    vec_deinit(&details);
}

void perfetto_put_schedule(struct perfetto *trace, const struct delays *delays)
{
    const struct schedule *schedule = delays->schedule;
    const struct filter *filter = trace->job->profile->provenance->filter;
    struct bundler bundler = {.trace = trace};

    vec_each(thread, &schedule->threads)
        if ((*thread)->spans.count)
            perfetto_put_thread(trace, (*thread)->pid, (*thread)->tid, (*thread)->comm);
    vec_each(cpu, &schedule->cpus)
        put_runs(&bundler, schedule, (int)(cpu - schedule->cpus.items), filter);
    vec_each(thread, &schedule->threads)
        put_wakeups(&bundler, *thread, filter);
    end_bundle(&bundler);
    vec_deinit(&bundler.event);
    vec_each(cpu, &schedule->cpus)
        put_interrupts(trace, (int)(cpu - schedule->cpus.items), cpu, filter);
    put_late_cycles(trace, delays);

    uint64_t track = schedule->gaps.count ? perfetto_add_track(trace, "Gaps", NULL) : 0;

    vec_each(gap, &schedule->gaps)
        perfetto_put_slice(trace, track, gap->start, gap->end, "gap: records were lost or not sent",
                           NULL);
}
