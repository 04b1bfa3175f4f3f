#include "host/delays/delays.h"

#include <sys/param.h>

#include "host/base/memory.h"

enum {
    USUAL_CYCLES_MAX = 2000, /* These many, spread over the recording, make the usual cycle. */
    LOOP_CYCLES_MIN = 3,
    DEADLINES_A_PERIOD = 4,
    /* In nanoseconds. Without a deadline, a late cycle is twice the usual, and this much longer. */
    NOTICEABLE = 1000000,
};

/* How likely a thread is to be the one that has the deadline. Only the likeliest are held to it. */
enum candidacy {
    NO_LOOP,
    LONG_JOB, /* Its usual cycle is longer. */
    LOOP,
    PERIODIC,
    /* Real-time; or fitting, with a period of at most DEADLINES_A_PERIOD deadlines. */
    REAL_TIME_OR_FITTING,
    REAL_TIME_AND_FITTING,
};

struct survey {
    struct delays *delays;
    const struct filter *filter;
    struct explainer explainer;
    struct table findings;
};

bool delays_filter_shows(const struct filter *filter, const struct sched_thread *thread)
{
    const struct task task = {.pid = thread->pid, .tid = thread->tid, .comm = thread->comm};

    return !filter || filter_shows_task(filter, &task);
}

static bool is_covered(const struct filter *filter, int cpu, uint64_t start, uint64_t end)
{
    return !filter || (filter_covers_cpu(filter, cpu) && filter_covers_any_of(filter, start, end));
}

static uint64_t sample_period_of(const struct sched_thread *thread)
{
    return thread->samples.count ? thread->samples.items[thread->samples.count / 2].period : 0;
}

static void measure_waits(struct survey *survey, struct thread_delays *owner, time_list *times)
{
    struct delay *worst = &owner->worst_wait;
    struct causes all = {0};

    vec_each(span, &owner->thread->spans) {
        if (span->state != SPAN_READY ||
            !is_covered(survey->filter, span->cpu, span->start, span->end))
            continue;
        vec_push(times, span->end - span->start);
        if (*vec_last(times) > worst->end - worst->start)
            *worst = (struct delay){owner, span->start, span->end, .cpu = span->cpu};
    }
    owner->waits = percentiles_take(times);
    explain_stretch(&survey->explainer, owner->thread, worst->start, worst->end, &all);
    worst->division = excess_divide(&all, &(struct usual_cycle){0}, 1, 0);
}

static void measure_cycles(struct survey *survey, struct thread_delays *owner, time_list *times)
{
    size_t count = 0;

    cycles_find(&owner->cycles, survey->delays->schedule, owner->thread,
                &survey->delays->activities);
    vec_each(cycle, &owner->cycles.list) {
        if (!is_covered(survey->filter, cycle->cpu, cycle->start, cycle->end))
            continue;
        if (!cycle->is_cut)
            vec_push(times, cycle_length(cycle));
        owner->cycles.list.items[count++] = *cycle;
    }
    owner->cycles.list.count = count;
    owner->lengths = percentiles_take(times);
}

static enum candidacy candidacy_of(const struct delays *delays, const struct thread_delays *owner)
{
    const struct sched_thread *thread = owner->thread;
    const struct cycles *cycles = &owner->cycles;
    bool is_recorder = strcmp(thread->comm, "ptarget") == 0 || strcmp(thread->comm, "perf") == 0;
    bool is_real_time = cycles->priority < SCHED_FIRST_NORMAL_PRIORITY;
    bool fits =
        cycles->period &&
        (delays->deadline ? cycles->period / DEADLINES_A_PERIOD <= delays->deadline : is_real_time);

    if (delays->threads_were_named)
        return cycles->list.count ? LOOP : NO_LOOP;
    if (is_recorder || !schedule_is_user_thread(delays->schedule, thread) ||
        owner->lengths.count < LOOP_CYCLES_MIN)
        return NO_LOOP;
    if (fits)
        return is_real_time ? REAL_TIME_AND_FITTING : REAL_TIME_OR_FITTING;
    if (delays->deadline && owner->lengths.median > delays->deadline)
        return LONG_JOB;
    if (is_real_time)
        return REAL_TIME_OR_FITTING;
    return cycles->period ? PERIODIC : LOOP;
}

static void choose_threads(struct delays *delays)
{
    enum candidacy best = LONG_JOB;

    vec_each(owner, &delays->threads)
        best = MAX(best, candidacy_of(delays, *owner));
    vec_each(each, &delays->threads) {
        struct thread_delays *owner = *each;
        enum candidacy candidacy = candidacy_of(delays, owner);
        uint64_t usual = owner->lengths.median;

        if (candidacy == best)
            owner->limit = delays->deadline ?: MAX(2 * usual, usual + NOTICEABLE);
        else
            owner->is_left_out = candidacy != NO_LOOP && owner->cycles.period;
        delays->judged_count += owner->limit > 0;
    }
}

static void find_usual_cycle(struct survey *survey, const struct thread_delays *owner,
                             struct usual_cycle *usual)
{
    size_t count = owner->cycles.list.count, step = count / USUAL_CYCLES_MAX + 1;

    for (size_t i = 0; i < count; i += step) {
        const struct cycle *cycle = &owner->cycles.list.items[i];

        if (!cycle->is_cut && cycle_length(cycle) <= owner->limit) {
            explain_cycle(&survey->explainer, owner->thread, cycle, &usual->causes);
            usual->count++;
        }
    }
}

static bool has_stack_that_shows(const struct filter *filter, const struct causes *causes)
{
    vec_each(cause, &causes->list) {
        vec_each(each, &(*cause)->stacks) {
            for (unsigned i = 0; i < each->stack->depth; i++)
                if (filter_shows_frame(filter, each->stack->frames[i]))
                    return true;
        }
        if (has_stack_that_shows(filter, &(*cause)->inner))
            return true;
    }
    return false;
}

static bool is_finding_of(const void *value, const void *wanted)
{
    const struct cause_group *one = value, *other = wanted;

    return one->owner == other->owner && cause_is_like(&one->cause, &other->cause);
}

static void add_to_findings(struct survey *survey, const struct thread_delays *owner,
                            const struct cause *cause)
{
    const struct cause_group wanted = {owner, .cause = {cause->kind, cause->task, cause->detail,
                                                        cause->function, cause->priority,
                                                        .is_inverted = cause->is_inverted}};
    uint64_t key = hash_mix(cause_key(cause), owner->thread->index);
    struct cause_group *finding = table_find(&survey->findings, key, is_finding_of, &wanted);

    if (!finding) {
        finding = memory_alloc(1, sizeof *finding);
        *finding = wanted;
        table_add(&survey->findings, key, finding);
        vec_push(&survey->delays->findings, finding);
    }
    cause_merge(&finding->cause, cause, 1);
    finding->cycles++;
    finding->worst = MAX(finding->worst, cause->time);
}

static void add_late_cycle(struct survey *survey, struct thread_delays *owner,
                           const struct cycle *cycle, const struct usual_cycle *usual)
{
    const struct filter *filter = survey->filter;
    struct delay late = {owner, cycle->start, cycle->end, cycle->cpu, .is_cut = cycle->is_cut};
    struct causes all = {0};

    explain_cycle(&survey->explainer, owner->thread, cycle, &all);
    late.division = excess_divide(&all, usual, cycle->periods, sample_period_of(owner->thread));
    if (filter && filter_chooses_stacks(filter) &&
        !has_stack_that_shows(filter, &late.division.causes)) {
        causes_deinit(&late.division.causes);
        return;
    }
    vec_each(cause, &late.division.causes.list)
        add_to_findings(survey, owner, *cause);
    vec_push(&survey->delays->late, late);
    owner->late_count++;
}

/* Spans that other CPUs' records had closed before a loss came to light may lie within its gap. */
static void cut_at_gap(const struct schedule *schedule, struct cycle *cycle)
{
    schedule_each(gap, &schedule->gaps, cycle->start, cycle->end)
    {
        cycle->end = MAX(gap->start, cycle->release);
        cycle->is_cut = true;
        if (gap->start < cycle->release)
            cycle->start = cycle->end;
        return;
    }
}

static void judge(struct survey *survey, struct thread_delays *owner)
{
    struct usual_cycle usual = {0};

    vec_each(cycle, &owner->cycles.list)
        cut_at_gap(survey->delays->schedule, cycle);
    find_usual_cycle(survey, owner, &usual);
    vec_each(cycle, &owner->cycles.list) {
        bool is_late = cycle_length(cycle) > owner->limit;

        if (is_late)
            add_late_cycle(survey, owner, cycle, &usual);
        if (is_late || !cycle->is_cut)
            survey->delays->judged_cycles++;
        else
            owner->cut_count++;
    }
    causes_deinit(&usual.causes);
}

static int descending(uint64_t one, uint64_t other)
{
    return (one < other) - (one > other);
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_delays *a = *(struct thread_delays *const *)left;
    const struct thread_delays *b = *(struct thread_delays *const *)right;

    return descending(a->limit > 0, b->limit > 0)
               ?: descending(a->late_count, b->late_count)
               ?: descending(a->waits.worst, b->waits.worst)
               ?: descending(b->thread->index, a->thread->index);
}

static int compare_late(const void *left, const void *right)
{
    const struct delay *a = left, *b = right;

    return descending(a->end - a->start, b->end - b->start) ?: descending(b->start, a->start);
}

static int compare_findings(const void *left, const void *right)
{
    const struct cause_group *a = *(struct cause_group *const *)left,
                             *b = *(struct cause_group *const *)right;

    return descending(a->cause.time, b->cause.time) ?: descending(b->cause.kind, a->cause.kind);
}

struct delays *delays_create(const struct schedule *schedule, uint64_t deadline,
                             const struct filter *filter)
{
    struct delays *delays = memory_alloc(1, sizeof *delays);
    struct survey survey = {delays, filter, .explainer = {schedule, &delays->activities}};
    time_list times = {0};

    delays->schedule = schedule;
    delays->deadline = deadline;
    delays->threads_were_named = filter && filter_chooses_tasks(filter);
    vec_each(thread, &schedule->threads) {
        if (!(*thread)->spans.count || !delays_filter_shows(filter, *thread))
            continue;

        struct thread_delays *owner = memory_alloc(1, sizeof *owner);

        owner->thread = *thread;
        measure_waits(&survey, owner, &times);
        measure_cycles(&survey, owner, &times);
        vec_push(&delays->threads, owner);
    }
    choose_threads(delays);
    vec_each(owner, &delays->threads)
        if ((*owner)->limit)
            judge(&survey, *owner);
    vec_each(finding, &delays->findings)
        cause_sort(&(*finding)->cause);
    vec_sort(&delays->threads, compare_threads);
    vec_sort(&delays->late, compare_late);
    vec_sort(&delays->findings, compare_findings);
    table_deinit(&survey.findings);
    vec_deinit(&times);
    return delays;
}

void delays_destroy(struct delays *delays)
{
    if (!delays)
        return;
    vec_each(owner, &delays->threads) {
        causes_deinit(&(*owner)->worst_wait.division.causes);
        vec_deinit(&(*owner)->cycles.list);
        free(*owner);
    }
    vec_each(late, &delays->late)
        causes_deinit(&late->division.causes);
    vec_each(finding, &delays->findings) {
        cause_deinit(&(*finding)->cause);
        free(*finding);
    }
    vec_deinit(&delays->threads);
    vec_deinit(&delays->late);
    vec_deinit(&delays->findings);
    activities_deinit(&delays->activities);
    free(delays);
}
