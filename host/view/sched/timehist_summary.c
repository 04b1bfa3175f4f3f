/* The sums of `sched timehist --summary`: a row for each thread, and each CPU's idle time. */
#include <inttypes.h>
#include <math.h>

#include "host/view/common/format.h"
#include "host/view/sched/timehist.h"

struct summary_totals {
    uint64_t threads, runs, run_time;
};

static void add_heading(struct buffer *out, bool of_waits)
{
    buffer_printf(out, "\n%s summary\n%30s%8s%11s%13s", of_waits ? "Wait-time" : "Runtime", "comm",
                  "parent", "sched-in", "run-time");
    if (of_waits)
        buffer_printf(out, "%11s%12s%12s%12s\n", "sleep", "iowait", "preempt", "delay");
    else
        buffer_printf(out, "%11s%12s%12s%8s%12s\n", "min-run", "avg-run", "max-run", "stddev",
                      "migrations");
    buffer_printf(out, "%49s%13s%11s%12s%12s       %s\n", "(count)", "(msec)", "(msec)", "(msec)",
                  "(msec)", of_waits ? "(msec)" : "%");
    format_repeat(out, '-', 117);
    format_char(out, '\n');
}

/* perf's "stddev" is the standard error of the mean run, as a share of that mean. */
static double relative_error(const struct timehist_thread *state)
{
    double runs = (double)state->runs;

    if (state->runs < 2 || state->mean_run <= 0)
        return 0;
    return (float)(100 * sqrt(state->squared_deviations / (runs - 1) / runs) / state->mean_run);
}

static void add_row(struct timehist *timehist, const struct replay_thread *thread)
{
    const struct timehist_thread *state = thread->state;
    const uint64_t waits[] = {state->sleep_time, state->io_time, state->preempted_time,
                              state->delay_time};
    const uint64_t runs[] = {state->min_run, (uint64_t)state->mean_run, state->max_run};
    bool of_waits = timehist->style->state;
    struct buffer *out = &timehist->out;

    buffer_printf(out, "%30s   %5d  %9" PRIu64 " ", timehist_name(timehist, thread), thread->parent,
                  state->runs);
    timehist_add_time(out, state->run_time, 8);
    for (size_t i = 0; i < (of_waits ? 4 : 3); i++)
        timehist_add_time(out, of_waits ? waits[i] : runs[i], i ? 7 : 6);
    if (!of_waits)
        buffer_printf(out, "  %5.2f   %5" PRIu64, relative_error(state), state->migrations);
    format_char(out, '\n');
    format_drain(out, timehist->file);
}

static void add_threads(struct timehist *timehist, bool have_exited, struct summary_totals *totals)
{
    uint64_t before = totals->threads;

    vec_each(thread, &timehist->replay.threads) {
        const struct timehist_thread *state = (*thread)->state;

        if (!state->runs || (*thread)->has_exited != have_exited)
            continue;
        add_row(timehist, *thread);
        totals->threads++;
        totals->runs += state->runs;
        totals->run_time += state->run_time;
    }
    if (totals->threads == before)
        buffer_printf(&timehist->out, "<no %s tasks>\n",
                      have_exited ? "terminated" : "still running");
}

static void add_idle_times(struct timehist *timehist, struct summary_totals *totals)
{
    const struct replay *replay = &timehist->replay;
    struct buffer *out = &timehist->out;

    buffer_add_text(out, "\nIdle stats:\n");
    for (size_t cpu = 0; cpu < replay->cpus.count; cpu++) {
        const struct replay_thread *current = replay->cpus.items[cpu].current;
        const struct timehist_thread *idle = replay->cpus.items[cpu].idle->state;

        if (!replay_shows_cpu(replay, (int)cpu))
            continue;
        totals->runs += idle->runs;
        /* One that never switched was idle or busy all along. */
        if (!idle->runs && !current) {
            buffer_printf(out, "    CPU %2zu has no switches\n", cpu);
            continue;
        }
        buffer_printf(out, "    CPU %2zu idle for ", cpu);
        timehist_add_time(out, idle->run_time, 6);
        buffer_add_text(out, " msec  (");
        format_percent(out, idle->run_time, timehist->last - timehist->first, 6);
        buffer_add_text(out, "%)\n");
    }
}

void timehist_add_summary(struct timehist *timehist)
{
    struct summary_totals totals = {0};
    struct buffer *out = &timehist->out;

    add_heading(out, timehist->style->state);
    add_threads(timehist, false, &totals);
    buffer_add_text(out, "\nTerminated tasks:\n");
    add_threads(timehist, true, &totals);
    if (timehist->has_hidden_threads)
        return;
    add_idle_times(timehist, &totals);
    buffer_printf(out, "\n%32s: %" PRIu64 "\n", "Total number of unique tasks", totals.threads);
    buffer_printf(out, "%32s: %" PRIu64 "\n", "Total number of context switches", totals.runs);
    buffer_printf(out, "%32s: ", "Total run time (msec)");
    timehist_add_time(out, totals.run_time, 2);
    buffer_printf(out, "\n%32s: ", "Total scheduling time (msec)");
    timehist_add_time(out, timehist->last - timehist->first, 2);
    buffer_printf(out, " (x %zu)\n", timehist->replay.cpus.count);
}
