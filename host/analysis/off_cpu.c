#include "host/analysis/off_cpu.h"

#include "host/analysis/preemption.h"
#include "host/base/memory.h"
#include "host/perfdata/attr.h"
#include "host/profile/unknown_time.h"

/* The recorded event counts switches, and under its recorded name it would pass for time. */
static const char recorded_name[] = "off-cpu", shown_name[] = "off-cpu-switches";

/* Every wait ends in the scheduler, so it is the callers that tell waits apart. */
static const struct event_traits time_traits = {
    .unit = UNIT_NANOSECONDS, .measured = true, .lasts = true, .repeats = true, .by_caller = true};

/* After a loss, a thread that has run this much longer than its sample accounts for was not all
 * that time where the sample is. */
enum { PLAUSIBLE_PERIODS = 4, PLAUSIBLE_NANOSECONDS = 20000000 };

/* A sample that is kept to lend its stack. There is none while `sample.stack` is NULL. */
struct kept_sample {
    struct resolved_sample sample;
    uint64_t ip;
    uint16_t misc;
    bool shows_preemption;
};

struct runner {
    int32_t pid, tid, cpu;
    /* The sample of its last switch, whose period is the number of switches that it stands for. */
    struct kept_sample wait;
    struct kept_sample run; /* The last of the timer, with its period in nanoseconds. */
    uint64_t waiting_since; /* These two are 0 in another state, or where that is unknown. */
    uint64_t running_since;
    uint64_t run_time; /* Before `running_since`, and in no sample yet. */
    uint64_t emitted;  /* All its wall time so far. */
    uint64_t losses_seen;
    bool preempted;
    bool by_accounts; /* Its time passes only as the agent tells. */
    bool run_is_due;  /* `run` waits for its account. */
    bool has_ended;
};

struct off_cpu {
    const struct recording *recording;
    const struct event *switches, *timer; /* The latter may be NULL. */
    struct event *wall_time, *parts[THREAD_STATES];
    struct table runners; /* By tid. */
    uint64_t start, now, clock_period;
    uint64_t losses; /* How often samples were lost. */
    bool has_accounts;
    /* Without accounts: records were lost, or a 0.1.0 agent thinned samples and dropped switches.
     */
    bool misses_switches;
    const struct analysis_services *services;
};

/* A clock if there is one, else cycles, which run evenly enough to place time by. */
static const struct event *find_timer(const struct recording *recording)
{
    const struct event *cycles = NULL;

    vec_each(event, &recording->events) {
        const struct perf_event_attr *attr = &(*event)->attr;

        if (attr_is_clock(attr))
            return *event;
        if (!cycles && attr_is_cycles(attr))
            cycles = *event;
    }
    return cycles;
}

static void *off_cpu_create(struct recording *recording, const struct analysis_services *services)
{
    struct event *switches = NULL;

    vec_each(event, &recording->events)
        if (strcmp((*event)->name, recorded_name) == 0 || strcmp((*event)->name, shown_name) == 0)
            switches = *event;
    if (!switches)
        return NULL;

    struct off_cpu *off_cpu = memory_alloc(1, sizeof *off_cpu);

    recording_name_event(recording, switches, shown_name);
    off_cpu->recording = recording;
    off_cpu->switches = switches;
    off_cpu->timer = find_timer(recording);
    off_cpu->wall_time = recording_derive_event(recording, switches, "wall-time", time_traits);
    off_cpu->parts[THREAD_RUNNING] = recording_derive_part(recording, off_cpu->wall_time, "on-cpu");
    off_cpu->parts[THREAD_BLOCKED] =
        recording_derive_part(recording, off_cpu->wall_time, "blocked");
    off_cpu->parts[THREAD_PREEMPTED] =
        recording_derive_part(recording, off_cpu->wall_time, "preempted");
    off_cpu->services = services;
    return off_cpu;
}

static void off_cpu_destroy(void *state)
{
    struct off_cpu *off_cpu = state;

    table_each(slot, &off_cpu->runners)
        free(slot->value);
    table_deinit(&off_cpu->runners);
    free(off_cpu);
}

static void emit(const struct off_cpu *off_cpu, struct resolved_sample *sample)
{
    off_cpu->services->emit(off_cpu->services->context, sample);
}

static void keep(struct kept_sample *kept, const struct resolved_sample *sample)
{
    *kept = (struct kept_sample){*sample, sample->record->sample.ip, sample->record->misc, false};
    kept->sample.record = NULL;
    kept->sample.user = NULL;
}

/* Emits time that ends now, under the stack of `kept`, or as unknown if that has none. A `state` of
 * THREAD_STATES makes it wall time alone. */
static void emit_time(struct off_cpu *off_cpu, struct runner *runner,
                      const struct kept_sample *kept, unsigned state, uint64_t length,
                      uint64_t times)
{
    if (state == THREAD_BLOCKED && kept && kept->shows_preemption)
        state = THREAD_PREEMPTED;

    const struct event *events[] = {state < THREAD_STATES ? off_cpu->parts[state] : NULL,
                                    off_cpu->wall_time};
    bool is_known = kept && kept->sample.stack;

    runner->emitted += length;
    for (size_t i = !events[0]; length && i < COUNT_OF(events); i++) {
        struct resolved_sample sample =
            is_known ? kept->sample : (struct resolved_sample){.cpu = runner->cpu};
        struct record record = {.type = PERF_RECORD_SAMPLE,
                                .misc = is_known ? kept->misc : 0,
                                .event = events[i],
                                .time = off_cpu->now > length ? off_cpu->now - length : 0,
                                .pid = runner->pid,
                                .tid = runner->tid,
                                .cpu = sample.cpu,
                                .sample.ip = is_known ? kept->ip : UNKNOWN_WEIGHT_ADDRESS,
                                .sample.period = length * times};

        sample.record = &record;
        sample.event = events[i];
        sample.time = record.time;
        sample.period = record.sample.period;
        sample.lasts = times == 1;
        if (!is_known)
            off_cpu->services->resolve(off_cpu->services->context, &sample);
        if (sample.stack)
            emit(off_cpu, &sample);
    }
}

/* Emits a wait up to now, from where it then goes on. */
static void emit_wait(struct off_cpu *off_cpu, struct runner *runner)
{
    if (!runner->waiting_since || off_cpu->now <= runner->waiting_since)
        return;
    emit_time(off_cpu, runner, &runner->wait, runner->preempted ? THREAD_PREEMPTED : THREAD_BLOCKED,
              off_cpu->now - runner->waiting_since,
              off_cpu->has_accounts ? 1 : runner->wait.sample.period);
    runner->waiting_since = off_cpu->now;
}

static void stop_running(struct runner *runner, uint64_t now)
{
    if (runner->running_since && now > runner->running_since)
        runner->run_time += now - runner->running_since;
    runner->running_since = 0;
}

/* Returns as much of the thread's running time as a sample with that period may stand for. */
static uint64_t take_run_time(struct off_cpu *off_cpu, struct runner *runner, uint64_t period)
{
    uint64_t time = runner->run_time;

    if (off_cpu->has_accounts && runner->losses_seen != off_cpu->losses &&
        time > PLAUSIBLE_PERIODS * period + PLAUSIBLE_NANOSECONDS) {
        emit_time(off_cpu, runner, NULL, THREAD_RUNNING, time - period, 1);
        time = period;
    }
    runner->losses_seen = off_cpu->losses;
    runner->run_time = 0;
    return time;
}

static void emit_rest_of_run(struct off_cpu *off_cpu, struct runner *runner)
{
    uint64_t time = take_run_time(off_cpu, runner, runner->run.sample.period);

    emit_time(off_cpu, runner, &runner->run, THREAD_RUNNING, time, 1);
    runner->run_is_due = false;
}

static void take_timer_sample(struct off_cpu *off_cpu, struct runner *runner,
                              struct resolved_sample sample)
{
    const struct perf_event_attr *attr = &sample.event->attr;

    if (attr_is_clock(attr)) {
        off_cpu->misses_switches |= off_cpu->clock_period && sample.period != off_cpu->clock_period;
        off_cpu->clock_period = sample.period;
    } else {
        sample.period = attr->freq && attr->sample_freq ? 1000000000 / attr->sample_freq : 0;
    }
    if (runner) {
        keep(&runner->run, &sample);
        runner->run_is_due = runner->by_accounts;
        if (runner->by_accounts)
            return;
        /* A clock skips the ticks that fall while interrupts are off or an emulator isn't running,
         * and its samples don't say so. The switches give the true time, unless some are missing.
         */
        if (off_cpu->has_accounts || ((runner->running_since || runner->run_time) &&
                                      !(attr_is_clock(attr) && off_cpu->misses_switches))) {
            stop_running(runner, sample.time);
            sample.period = take_run_time(off_cpu, runner, sample.period);
        }
        /* If it was waiting, the record of its return was lost, and the wait's length with it. An
         * agent that keeps accounts would have said so. */
        if (!off_cpu->has_accounts)
            runner->waiting_since = 0;
        runner->run_time = 0;
        runner->running_since = runner->waiting_since ? 0 : sample.time;
        runner->emitted += sample.period;
    }
    sample.event = off_cpu->parts[THREAD_RUNNING];
    emit(off_cpu, &sample);
    sample.event = off_cpu->wall_time;
    emit(off_cpu, &sample);
}

static struct runner *add_runner(struct off_cpu *off_cpu, int32_t pid, int32_t tid)
{
    struct runner *runner = memory_alloc(1, sizeof *runner);

    *runner = (struct runner){.pid = pid, .tid = tid, .losses_seen = off_cpu->losses};
    free(table_put(&off_cpu->runners, (uint32_t)tid, runner));
    return runner;
}

static void advance(struct off_cpu *off_cpu, uint64_t time)
{
    off_cpu->now = time;
    if (!off_cpu->start)
        off_cpu->start = time;
}

static void off_cpu_take_sample(void *state, const struct resolved_sample *sample,
                                const struct thread *thread)
{
    struct off_cpu *off_cpu = state;
    struct runner *runner = table_get(&off_cpu->runners, (uint32_t)thread->tid);

    advance(off_cpu, sample->time);
    off_cpu->losses += sample->event == off_cpu->timer && unknown_time_is_in(sample->record);
    /* The idle task waits for nothing. */
    if (thread->tid <= 0)
        return;
    if (!runner && !thread->exited)
        runner = add_runner(off_cpu, thread->pid, thread->tid);
    if (off_cpu->has_accounts && (!runner || runner->has_ended))
        return;
    if (sample->event == off_cpu->timer) {
        take_timer_sample(off_cpu, runner, *sample);
    } else if (sample->event == off_cpu->switches && runner) {
        keep(&runner->wait, sample);
        runner->wait.shows_preemption =
            off_cpu->has_accounts &&
            preemption_shows_in(off_cpu->services, off_cpu->recording, sample->record);
        if (runner->by_accounts)
            return;
        stop_running(runner, sample->time);
        if (off_cpu->has_accounts && !off_cpu->timer)
            emit_rest_of_run(off_cpu, runner);
        off_cpu->misses_switches |= sample->period > 1;
        runner->waiting_since = sample->time;
        runner->preempted = false;
    }
}

static void take_switch(struct off_cpu *off_cpu, struct runner *runner, const struct record *record)
{
    runner->by_accounts = false;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        stop_running(runner, record->time);
        runner->preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    } else {
        emit_wait(off_cpu, runner);
        runner->waiting_since = 0;
        runner->running_since = record->time;
    }
}

/* Whatever went missing on the way, the thread's times are made to add up to its life. */
static void end_life(struct off_cpu *off_cpu, struct runner *runner, uint64_t life)
{
    uint64_t recorded = off_cpu->now - off_cpu->start;

    emit_rest_of_run(off_cpu, runner);
    /* A desk that came late has only the end of the recording. */
    if (life > recorded)
        life = recorded;
    if (life > runner->emitted)
        emit_time(off_cpu, runner, NULL, THREAD_STATES, life - runner->emitted, 1);
    runner->has_ended = true;
}

static void take_account(struct off_cpu *off_cpu, struct runner *runner,
                         const struct record *record)
{
    const struct thread_time *account = &record->account.time;
    bool runs = account->state == THREAD_RUNNING;

    if (!runner || runner->has_ended)
        runner = add_runner(off_cpu, record->pid, record->tid);
    off_cpu->has_accounts = true;
    if (account->kind != THREAD_TIME_ENDS && account->nanoseconds < record->time &&
        record->time - account->nanoseconds < off_cpu->start)
        off_cpu->start = record->time - account->nanoseconds;
    runner->cpu = record->cpu;
    if (account->kind == THREAD_TIME_ENDS && account->state < THREAD_STATES) {
        emit_wait(off_cpu, runner);
        stop_running(runner, record->time);
    }
    runner->waiting_since = runner->running_since = 0;
    runner->by_accounts = account->kind != THREAD_TIME_GOES_ON;
    if (account->kind == THREAD_TIME_ENDS) {
        end_life(off_cpu, runner, account->nanoseconds);
    } else if (account->kind == THREAD_TIME_GOES_ON) {
        *(runs ? &runner->running_since : &runner->waiting_since) = record->time;
        runner->preempted = account->state == THREAD_PREEMPTED;
    } else if (runs) {
        runner->run_time += account->nanoseconds;
        if (runner->run_is_due || !off_cpu->timer)
            emit_rest_of_run(off_cpu, runner);
    } else {
        emit_time(off_cpu, runner, account->kind == THREAD_TIME_SAMPLED ? &runner->wait : NULL,
                  account->state, account->nanoseconds, 1);
    }
}

static void off_cpu_take_record(void *state, const struct record *record)
{
    struct off_cpu *off_cpu = state;
    struct runner *runner = table_get(&off_cpu->runners, (uint32_t)record->tid);

    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        advance(off_cpu, record->time);
        if (record->type == PERF_RECORD_SWITCH && record->account.is_given)
            take_account(off_cpu, runner, record);
        else if (runner && !runner->has_ended)
            take_switch(off_cpu, runner, record);
    } else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK) {
        /* On a slow link, the last accounts of a thread may come after its end. */
        if (record->type == PERF_RECORD_FORK || !runner || !runner->by_accounts ||
            runner->has_ended)
            free(table_remove(&off_cpu->runners, (uint32_t)record->tid, NULL));
    } else if (record->type == PERF_RECORD_LOST) {
        off_cpu->misses_switches = true;
        off_cpu->losses++;
    }
}

static void off_cpu_flush(void *state)
{
    struct off_cpu *off_cpu = state;

    table_each(slot, &off_cpu->runners)
        emit_wait(off_cpu, slot->value);
}

static void move_sample(struct resolved_sample *sample, struct stack_store *store)
{
    if (sample->stack) {
        sample->stack = stack_store_adopt(store, sample->stack);
        sample->task =
            stack_store_task(store, sample->task->pid, sample->task->tid, sample->task->comm);
    }
}

static void off_cpu_move(void *state, struct stack_store *store)
{
    struct off_cpu *off_cpu = state;

    table_each(slot, &off_cpu->runners) {
        struct runner *runner = slot->value;

        move_sample(&runner->wait.sample, store);
        move_sample(&runner->run.sample, store);
    }
}

const struct analysis_type off_cpu_analysis = {
    .create = off_cpu_create,
    .destroy = off_cpu_destroy,
    .take_sample = off_cpu_take_sample,
    .take_record = off_cpu_take_record,
    .flush = off_cpu_flush,
    .move = off_cpu_move,
};
