#include "host/delays/explain.h"

#include <sys/param.h>

#include "host/base/rank.h"
#include "host/delays/holders.h"

enum {
    CHAIN_MAX = 8, /* Of threads that wait for each other. */
    /* A sample stands for at most this many of its periods. Beyond that, others were lost. */
    PERIODS_A_SAMPLE = 2,
    /* In nanoseconds. The agent doesn't send shorter interrupts either. */
    NOTABLE_INTERRUPT = 100000,
};

static const char not_recorded[] = "the recording doesn't cover it";
static const char late_timer[] = "its timer fired late, perhaps while interrupts were off";
static const char unknown_wait[] = "it was blocked or preempted, and before Linux 4.17 only the "
                                   "kernel's named frames tell which";

/* The work on one stretch of one thread. */
struct walk {
    const struct explainer *explainer;
    const struct sched_thread *thread;
    struct causes *causes;
    unsigned depth;
};

struct sample_range {
    const struct sched_sample *first, *end;
};

static struct sample_range samples_within(const struct sched_thread *thread, uint64_t from,
                                          uint64_t to)
{
    if (!thread || !thread->samples.count)
        return (struct sample_range){0};
    return (struct sample_range){thread->samples.items + vec_rank(&thread->samples, from),
                                 thread->samples.items + vec_rank(&thread->samples, to)};
}

static const struct activity *activity(const struct walk *walk, const struct stack *stack)
{
    return activity_of(walk->explainer->activities, stack);
}

static struct cause *add(struct walk *walk, struct cause pattern, uint64_t time,
                         const struct stack *stack)
{
    pattern.may_be_interrupts |=
        cause_is_running(&pattern) && !walk->explainer->schedule->contents.has_interrupts;

    struct cause *cause = time ? causes_find_or_add(walk->causes, &pattern) : NULL;

    if (cause)
        cause->time += time;
    if (cause && stack)
        vec_push(&cause->stacks, (struct stack_time){stack, activity(walk, stack), time});
    return cause;
}

static void add_unexplained(struct walk *walk, const char *reason, uint64_t time)
{
    add(walk, (struct cause){CAUSE_UNEXPLAINED, .detail = reason}, time, NULL);
}

/* Adds the interrupts on a CPU, and returns the time that they left. A softirq can be sampled, in
 * the thread that it interrupts. */
static uint64_t add_interrupts(struct walk *walk, int cpu, const struct sched_thread *runner,
                               uint64_t from, uint64_t to)
{
    const struct schedule *schedule = walk->explainer->schedule;
    uint64_t left = to - from;

    if (cpu < 0 || (size_t)cpu >= schedule->cpus.count)
        return left;
    schedule_each(interrupt, &schedule->cpus.items[cpu].interrupts, from, to)
    {
        uint64_t start = MAX(interrupt->start, from), end = MIN(interrupt->end, to);
        struct sample_range samples = samples_within(runner, start, end);
        const struct stack *stack = NULL;

        for (const struct sched_sample *sample = samples.first; sample < samples.end; sample++)
            if (activity(walk, sample->stack)->kind == ACTIVITY_INTERRUPT)
                stack = sample->stack;
        add(walk, (struct cause){CAUSE_INTERRUPTS, .detail = interrupt->name}, end - start, stack);
        left -= end - start;
    }
    return left;
}

/* Where interrupts were recorded, their time is taken out already. */
static bool counts_as_running(const struct walk *walk, const struct sched_sample *sample)
{
    return !walk->explainer->schedule->contents.has_interrupts ||
           activity(walk, sample->stack)->kind != ACTIVITY_INTERRUPT;
}

/* The kernel's part of a stack may stop early, in assembler code. Then another sample that came
 * from the same place says what it was doing. `known` has those by their places. */
static struct cause cause_of_sample(const struct walk *walk, const struct sched_sample *sample,
                                    const struct table *known)
{
    static const enum cause_kind kinds[] = {
        [ACTIVITY_USER] = CAUSE_OWN_CODE,           [ACTIVITY_KERNEL] = CAUSE_KERNEL,
        [ACTIVITY_SYSTEM_CALL] = CAUSE_SYSTEM_CALL, [ACTIVITY_FAULT] = CAUSE_FAULTS,
        [ACTIVITY_INTERRUPT] = CAUSE_INTERRUPTS,
    };
    const struct activity *doing = activity(walk, sample->stack);

    if (doing->kind == ACTIVITY_KERNEL)
        doing = table_get(known, doing->place) ?: doing;
    if (doing->kind == ACTIVITY_INTERRUPT)
        return (struct cause){CAUSE_INTERRUPTS, .detail = NULL};
    return (struct cause){kinds[doing->kind], .function = doing->function,
                          .detail =
                              doing->kind == ACTIVITY_SYSTEM_CALL ? doing->system_call : NULL};
}

/* Divides `time` among the samples by their periods. Each part goes to `pattern`, or if that is
 * NULL to the cause that its sample shows. Returns the time that no sample stands for. */
static uint64_t add_samples(struct walk *walk, struct sample_range samples, uint64_t time,
                            const struct cause *pattern)
{
    struct table known = {0};
    double weight = 0;
    uint64_t left = time;

    for (const struct sched_sample *sample = samples.first; sample < samples.end; sample++) {
        const struct activity *doing = activity(walk, sample->stack);

        if (doing->place && (doing->kind == ACTIVITY_SYSTEM_CALL || doing->kind == ACTIVITY_FAULT))
            table_put(&known, doing->place, (void *)doing);
        weight += counts_as_running(walk, sample) ? (double)sample->period : 0;
    }

    double factor = weight > 0 ? MIN((double)time / weight, PERIODS_A_SAMPLE) : 0;

    for (const struct sched_sample *sample = samples.first; sample < samples.end; sample++) {
        uint64_t part = (uint64_t)MIN((double)sample->period * factor + 1, (double)left);

        if (!counts_as_running(walk, sample))
            continue;
        add(walk, pattern ? *pattern : cause_of_sample(walk, sample, &known), part, sample->stack);
        left -= part;
    }
    table_deinit(&known);
    return left;
}

/* `follows_interrupt` says that one woke the thread at `from`. Its exit may not be recorded, and
 * then only a sample shows whether it went on or the other task ran. */
static void add_run_of_other(struct walk *walk, int cpu, const struct sched_run *run,
                             int own_priority, uint64_t from, uint64_t to, bool follows_interrupt)
{
    struct cause pattern = {
        run->thread ? CAUSE_PREEMPTED : CAUSE_IDLE_CPU,
        run->thread,
        .priority = run->priority,
        .is_inverted = own_priority < SCHED_FIRST_NORMAL_PRIORITY && run->priority > own_priority &&
                       run->priority != SCHED_UNKNOWN_PRIORITY,
    };
    uint64_t time = add_interrupts(walk, cpu, run->thread, from, to);
    struct sample_range samples = samples_within(run->thread, from, to);

    pattern.may_be_interrupts = follows_interrupt && run->thread && samples.first == samples.end &&
                                time >= NOTABLE_INTERRUPT;
    add(walk, pattern, add_samples(walk, samples, time, &pattern), NULL);
}

/* What the CPU did while the thread waited for it. */
static void add_ready(struct walk *walk, int cpu, int priority, uint64_t from, uint64_t to,
                      bool follows_interrupt)
{
    const struct schedule *schedule = walk->explainer->schedule;
    uint64_t left = to - from;

    if (cpu >= 0 && (size_t)cpu < schedule->cpus.count) {
        schedule_each(run, &schedule->cpus.items[cpu].runs, from, to)
        {
            uint64_t start = MAX(run->start, from), end = MIN(run->end, to);

            add_run_of_other(walk, cpu, run, priority, start, end,
                             follows_interrupt && start == from);
            left -= end - start;
        }
    }
    add_unexplained(walk, "it was ready, and what ran in its place wasn't recorded", left);
}

static enum cause_kind kind_of_wait(const struct activity *doing, bool has_waker)
{
    if (doing->wait == WAIT_LOCK)
        return CAUSE_LOCK;
    if (doing->kind == ACTIVITY_FAULT)
        return CAUSE_FAULTS;
    return has_waker ? CAUSE_OTHER_TASK : CAUSE_SLEEP;
}

/* Adds the part of a wait in which its waker may not have had the lock, and returns its end. */
static uint64_t add_unknown_holder(struct walk *walk, const struct sched_span *span,
                                   struct cause *pattern, uint64_t from, uint64_t to)
{
    struct lock_holding holding = holders_find(walk->explainer, walk->thread, span);
    uint64_t end = MIN(MAX(holding.waiting_since, from), to);

    add(walk,
        (struct cause){CAUSE_LOCK, NULL, pattern->detail, pattern->function,
                       .priority = SCHED_UNKNOWN_PRIORITY},
        end - from, span->stack);
    pattern->is_last_holder = holding.held_since > end;
    return end;
}

static void walk_stretch(struct walk *walk, uint64_t from, uint64_t to);

static void add_blocked(struct walk *walk, const struct sched_span *span, uint64_t from,
                        uint64_t to)
{
    static const struct activity unknown = {.kind = ACTIVITY_KERNEL};
    const struct activity *doing = span->stack ? activity(walk, span->stack) : &unknown;
    struct cause pattern = {kind_of_wait(doing, span->waker), span->waker, doing->system_call,
                            doing->function, .priority = SCHED_UNKNOWN_PRIORITY};

    /* Waits for a page are one cause with the faults that didn't wait. */
    if (pattern.kind == CAUSE_FAULTS)
        pattern = (struct cause){CAUSE_FAULTS, .function = doing->function};
    if (span->may_be_ready)
        pattern =
            (struct cause){CAUSE_UNEXPLAINED, .detail = unknown_wait, .function = doing->function};
    if (pattern.kind == CAUSE_LOCK && pattern.task)
        from = add_unknown_holder(walk, span, &pattern, from, to);
    if (pattern.task) {
        schedule_each(other, &span->waker->spans, span->end, span->end + 1) pattern.priority =
            other->priority;
    }

    struct cause *cause = add(walk, pattern, to - from, span->stack);

    if (!cause || walk->depth == CHAIN_MAX)
        return;

    struct walk inner = {walk->explainer, pattern.task, &cause->inner, walk->depth + 1};

    if (pattern.task)
        walk_stretch(&inner, from, to);
    else if (!walk->explainer->schedule->contents.has_wakeups && doing->wait != WAIT_TIMER)
        add_ready(&inner, span->cpu, SCHED_UNKNOWN_PRIORITY, from, to, false);
}

static void walk_stretch(struct walk *walk, uint64_t from, uint64_t to)
{
    uint64_t uncovered = to - from, running = 0;

    schedule_each(span, &walk->thread->spans, from, to)
    {
        uint64_t start = MAX(span->start, from), end = MIN(span->end, to);

        uncovered -= end - start;
        if (span->state == SPAN_RUNNING)
            running += add_interrupts(walk, span->cpu, walk->thread, start, end);
        else if (span->state == SPAN_READY)
            add_ready(walk, span->cpu, span->priority, start, end,
                      span > walk->thread->spans.items && span[-1].woken_by == WAKER_INTERRUPT);
        else
            add_blocked(walk, span, start, end);
    }
    running = add_samples(walk, samples_within(walk->thread, from, to), running, NULL);
    add(walk, (struct cause){CAUSE_UNSAMPLED, .detail = NULL}, running, NULL);
    add_unexplained(walk, not_recorded, uncovered);
}

void explain_stretch(const struct explainer *explainer, const struct sched_thread *thread,
                     uint64_t from, uint64_t to, struct causes *causes)
{
    walk_stretch(&(struct walk){explainer, thread, causes, 0}, from, to);
}

void explain_cycle(const struct explainer *explainer, const struct sched_thread *thread,
                   const struct cycle *cycle, struct causes *causes)
{
    struct walk walk = {explainer, thread, causes, 0};

    if (cycle->start < cycle->release && explainer->schedule->contents.has_wakeups)
        add_unexplained(&walk, late_timer,
                        add_interrupts(&walk, cycle->cpu, NULL, cycle->start, cycle->release));
    else if (cycle->start < cycle->release)
        add_ready(&walk, cycle->cpu, SCHED_UNKNOWN_PRIORITY, cycle->start, cycle->release, false);
    walk_stretch(&walk, cycle->release, cycle->end);
}
