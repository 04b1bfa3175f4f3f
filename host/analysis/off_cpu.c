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

/* After a loss, running time this far beyond a sample's period belongs to the lost samples, and is
 * shown as unknown. */
enum { PLAUSIBLE_PERIODS = 4, PLAUSIBLE_NANOSECONDS = 20000000 };

/* A sample whose stack is given to time that is emitted later. There is none while `sample.stack`
 * is NULL. */
struct saved_sample {
    struct resolved_sample sample;
    uint64_t ip;
    uint16_t misc;
    enum switch_cause cause; /* Of a wait, where the kernel hides preemption. */
};

struct tracked_thread {
    int32_t pid, tid, cpu;
    /* The sample of its last switch, whose period is the number of switches that it stands for. */
    struct saved_sample wait;
    struct saved_sample run; /* The last of the timer, with its period in nanoseconds. */
    uint64_t waiting_since;  /* These two are 0 in another state, or where that is unknown. */
    uint64_t running_since;
    uint64_t run_time; /* Before `running_since`, and in no sample yet. */
    uint64_t emitted;  /* All its wall time so far. */
    uint64_t losses_seen;
    bool preempted;
    bool by_accounts;        /* Its time comes from the agent's accounts, not from switches. */
    bool run_awaits_account; /* `run` waits for its account. */
    bool has_ended;
};

struct off_cpu {
    const struct recording *recording;
    const struct event *switches, *timer; /* The latter may be NULL. */
    struct event *wall_time, *parts[THREAD_STATES];
    struct table threads; /* By tid. */
    uint64_t start, now, clock_period;
    uint64_t losses; /* How often samples were lost. */
    bool told_of_unknown_waits, told_of_left_out;
    bool has_accounts;
    /* Without accounts: records were lost, or a 0.1.0 agent thinned samples and dropped switches.
     */
    bool misses_switches;
    const struct analysis_services *services;
};

/* A clock if there is one, else cycles, which are regular enough to attribute time. */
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

    table_each(slot, &off_cpu->threads)
        free(slot->value);
    table_deinit(&off_cpu->threads);
    free(off_cpu);
}

static void emit(const struct off_cpu *off_cpu, struct resolved_sample *sample)
{
    off_cpu->services->emit(off_cpu->services->context, sample);
}

static void save_sample(struct saved_sample *saved, const struct resolved_sample *sample)
{
    *saved = (struct saved_sample){*sample, sample->record->sample.ip, sample->record->misc,
                                   SWITCH_UNKNOWN};
    saved->sample.record = NULL;
    saved->sample.user = NULL;
}

/* For a wait that the kernel's record doesn't call a preemption. */
static unsigned state_of_wait(struct off_cpu *off_cpu, const struct saved_sample *saved)
{
    enum switch_cause cause = saved ? saved->cause : SWITCH_UNKNOWN;

    if (cause == SWITCH_BLOCKED || !preemption_is_hidden(off_cpu->recording))
        return THREAD_BLOCKED;
    if (cause == SWITCH_PREEMPTED)
        return THREAD_PREEMPTED;
    if (!off_cpu->told_of_unknown_waits)
        notice("some waits are in wall-time, but neither blocked nor preempted: before Linux 4.17 "
               "only the kernel's frames tell which, and theirs are missing or have no names; "
               "--kallsyms or --vmlinux gives names");
    off_cpu->told_of_unknown_waits = true;
    return THREAD_STATES;
}

/* Emits time that ends now, under the stack of `saved`, or as unknown if that has none. A `state`
 * of THREAD_STATES makes it wall time alone. */
static void emit_time(struct off_cpu *off_cpu, struct tracked_thread *tracked,
                      const struct saved_sample *saved, unsigned state, uint64_t length,
                      uint64_t switch_count)
{
    if (state == THREAD_BLOCKED && length)
        state = state_of_wait(off_cpu, saved);

    const struct event *events[] = {state < THREAD_STATES ? off_cpu->parts[state] : NULL,
                                    off_cpu->wall_time};
    bool is_known = saved && saved->sample.stack;

    tracked->emitted += length;
    for (size_t i = !events[0]; length && i < COUNT_OF(events); i++) {
        struct resolved_sample sample =
            is_known ? saved->sample : (struct resolved_sample){.cpu = tracked->cpu};
        struct record record = {.type = PERF_RECORD_SAMPLE,
                                .misc = is_known ? saved->misc : 0,
                                .event = events[i],
                                .time = off_cpu->now > length ? off_cpu->now - length : 0,
                                .pid = tracked->pid,
                                .tid = tracked->tid,
                                .cpu = sample.cpu,
                                .sample.ip = is_known ? saved->ip : UNKNOWN_WEIGHT_ADDRESS,
                                .sample.period = length * switch_count};

        sample.record = &record;
        sample.event = events[i];
        sample.time = record.time;
        sample.period = record.sample.period;
        sample.lasts = switch_count == 1;
        if (!is_known)
            off_cpu->services->resolve(off_cpu->services->context, &sample);
        if (sample.stack)
            emit(off_cpu, &sample);
    }
}

/* Emits the wait so far. The thread goes on waiting from now. */
static void emit_wait(struct off_cpu *off_cpu, struct tracked_thread *tracked)
{
    if (!tracked->waiting_since || off_cpu->now <= tracked->waiting_since)
        return;
    emit_time(off_cpu, tracked, &tracked->wait,
              tracked->preempted ? THREAD_PREEMPTED : THREAD_BLOCKED,
              off_cpu->now - tracked->waiting_since,
              off_cpu->has_accounts ? 1 : tracked->wait.sample.period);
    tracked->waiting_since = off_cpu->now;
}

static void stop_running(struct tracked_thread *tracked, uint64_t now)
{
    if (tracked->running_since && now > tracked->running_since)
        tracked->run_time += now - tracked->running_since;
    tracked->running_since = 0;
}

/* Returns as much of the thread's running time as a sample with that period may stand for. */
static uint64_t take_run_time(struct off_cpu *off_cpu, struct tracked_thread *tracked,
                              uint64_t period)
{
    uint64_t time = tracked->run_time;

    if (off_cpu->has_accounts && tracked->losses_seen != off_cpu->losses &&
        time > PLAUSIBLE_PERIODS * period + PLAUSIBLE_NANOSECONDS) {
        emit_time(off_cpu, tracked, NULL, THREAD_RUNNING, time - period, 1);
        time = period;
    }
    tracked->losses_seen = off_cpu->losses;
    tracked->run_time = 0;
    return time;
}

static void emit_rest_of_run(struct off_cpu *off_cpu, struct tracked_thread *tracked)
{
    uint64_t time = take_run_time(off_cpu, tracked, tracked->run.sample.period);

    emit_time(off_cpu, tracked, &tracked->run, THREAD_RUNNING, time, 1);
    tracked->run_awaits_account = false;
}

static void take_timer_sample(struct off_cpu *off_cpu, struct tracked_thread *tracked,
                              struct resolved_sample sample)
{
    const struct perf_event_attr *attr = &sample.event->attr;

    if (attr_is_clock(attr)) {
        off_cpu->misses_switches |= off_cpu->clock_period && sample.period != off_cpu->clock_period;
        off_cpu->clock_period = sample.period;
    } else {
        sample.period = attr->freq && attr->sample_freq ? 1000000000 / attr->sample_freq : 0;
    }
    if (tracked) {
        save_sample(&tracked->run, &sample);
        tracked->run_awaits_account = tracked->by_accounts;
        if (tracked->by_accounts)
            return;
        /* A clock skips the ticks that fall while interrupts are off or an emulator isn't running,
         * and its samples don't say so. The switches give the true time, unless some are missing.
         */
        if (off_cpu->has_accounts || ((tracked->running_since || tracked->run_time) &&
                                      !(attr_is_clock(attr) && off_cpu->misses_switches))) {
            stop_running(tracked, sample.time);
            sample.period = take_run_time(off_cpu, tracked, sample.period);
        }
        /* If it was waiting, the record of its return was lost, and the wait's length with it. An
         * agent that keeps accounts would have said so. */
        if (!off_cpu->has_accounts)
            tracked->waiting_since = 0;
        tracked->run_time = 0;
        tracked->running_since = tracked->waiting_since ? 0 : sample.time;
        tracked->emitted += sample.period;
    }
    sample.event = off_cpu->parts[THREAD_RUNNING];
    emit(off_cpu, &sample);
    sample.event = off_cpu->wall_time;
    emit(off_cpu, &sample);
}

static struct tracked_thread *track_thread(struct off_cpu *off_cpu, int32_t pid, int32_t tid)
{
    struct tracked_thread *tracked = memory_alloc(1, sizeof *tracked);

    *tracked = (struct tracked_thread){.pid = pid, .tid = tid, .losses_seen = off_cpu->losses};
    free(table_put(&off_cpu->threads, (uint32_t)tid, tracked));
    return tracked;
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
    struct tracked_thread *tracked = table_get(&off_cpu->threads, (uint32_t)thread->tid);

    advance(off_cpu, sample->time);
    off_cpu->losses += sample->event == off_cpu->timer && unknown_time_is_in(sample->record);
    /* The idle task has no off-CPU time. */
    if (thread->tid <= 0)
        return;
    if (!tracked && !thread->exited)
        tracked = track_thread(off_cpu, thread->pid, thread->tid);
    if (off_cpu->has_accounts && (!tracked || tracked->has_ended))
        return;
    if (sample->event == off_cpu->timer) {
        take_timer_sample(off_cpu, tracked, *sample);
    } else if (sample->event == off_cpu->switches && tracked) {
        save_sample(&tracked->wait, sample);
        if (preemption_is_hidden(off_cpu->recording))
            tracked->wait.cause =
                preemption_of_sample(off_cpu->services, off_cpu->recording, sample->record);
        if (tracked->by_accounts)
            return;
        stop_running(tracked, sample->time);
        if (off_cpu->has_accounts && !off_cpu->timer)
            emit_rest_of_run(off_cpu, tracked);
        off_cpu->misses_switches |= sample->period > 1;
        tracked->waiting_since = sample->time;
        tracked->preempted = false;
    }
}

static void take_switch(struct off_cpu *off_cpu, struct tracked_thread *tracked,
                        const struct record *record)
{
    tracked->by_accounts = false;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        stop_running(tracked, record->time);
        tracked->preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    } else {
        emit_wait(off_cpu, tracked);
        tracked->waiting_since = 0;
        tracked->running_since = record->time;
    }
}

/* Whatever went missing on the way, the thread's times are made to add up to its life. */
static void end_thread(struct off_cpu *off_cpu, struct tracked_thread *tracked, uint64_t life)
{
    uint64_t recorded = off_cpu->now - off_cpu->start;

    emit_rest_of_run(off_cpu, tracked);
    /* A receiver that joined late has only the end of the recording. */
    if (life > recorded)
        life = recorded;
    if (life > tracked->emitted)
        emit_time(off_cpu, tracked, NULL, THREAD_STATES, life - tracked->emitted, 1);
    tracked->has_ended = true;
}

/* The flight recorder says in each segment who still waits. Unless we have seen the `length` before
 * that, it may be another wait than the one whose stack we have. */
static void take_restated_wait(struct off_cpu *off_cpu, struct tracked_thread *tracked,
                               uint64_t length)
{
    if (tracked->waiting_since && tracked->waiting_since + length >= off_cpu->now)
        emit_wait(off_cpu, tracked);
    else
        tracked->wait = (struct saved_sample){0};
}

static void tell_of_left_out(struct off_cpu *off_cpu)
{
    if (!off_cpu->told_of_left_out)
        notice("wall time is incomplete: it leaves out threads for which the agent had no room; "
               "record fewer, with -p");
    off_cpu->told_of_left_out = true;
}

static void take_account(struct off_cpu *off_cpu, struct tracked_thread *tracked,
                         const struct record *record)
{
    const struct thread_time *account = &record->account.time;
    bool runs = account->state == THREAD_RUNNING;

    if (!tracked || tracked->has_ended)
        tracked = track_thread(off_cpu, record->pid, record->tid);
    off_cpu->has_accounts = true;
    if (account->kind == THREAD_TIME_GOES_ON && account->nanoseconds)
        take_restated_wait(off_cpu, tracked, account->nanoseconds);
    else if (account->kind != THREAD_TIME_ENDS && account->nanoseconds < record->time &&
             record->time - account->nanoseconds < off_cpu->start)
        off_cpu->start = record->time - account->nanoseconds;
    tracked->cpu = record->cpu;
    if (account->kind == THREAD_TIME_ENDS && account->state < THREAD_STATES) {
        emit_wait(off_cpu, tracked);
        stop_running(tracked, record->time);
    }
    tracked->waiting_since = tracked->running_since = 0;
    tracked->by_accounts = account->kind != THREAD_TIME_GOES_ON;
    if (account->kind == THREAD_TIME_ENDS) {
        end_thread(off_cpu, tracked, account->nanoseconds);
    } else if (account->kind == THREAD_TIME_GOES_ON) {
        *(runs ? &tracked->running_since : &tracked->waiting_since) = record->time;
        tracked->preempted = account->state == THREAD_PREEMPTED;
    } else if (account->state >= THREAD_STATES && !account->nanoseconds) {
        tell_of_left_out(off_cpu);
    } else if (runs) {
        tracked->run_time += account->nanoseconds;
        if (tracked->run_awaits_account || !off_cpu->timer)
            emit_rest_of_run(off_cpu, tracked);
    } else {
        emit_time(off_cpu, tracked, account->kind == THREAD_TIME_SAMPLED ? &tracked->wait : NULL,
                  account->state, account->nanoseconds, 1);
    }
}

static void off_cpu_take_record(void *state, const struct record *record)
{
    struct off_cpu *off_cpu = state;
    struct tracked_thread *tracked = table_get(&off_cpu->threads, (uint32_t)record->tid);

    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        advance(off_cpu, record->time);
        if (record->type == PERF_RECORD_SWITCH && record->account.is_given)
            take_account(off_cpu, tracked, record);
        else if (tracked && !tracked->has_ended)
            take_switch(off_cpu, tracked, record);
    } else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK) {
        /* On a slow link, the last accounts of a thread may come after its end. */
        if (record->type == PERF_RECORD_FORK || !tracked || !tracked->by_accounts ||
            tracked->has_ended)
            free(table_remove(&off_cpu->threads, (uint32_t)record->tid, NULL));
    } else if (record->type == PERF_RECORD_LOST) {
        off_cpu->misses_switches = true;
        off_cpu->losses++;
    }
}

static void off_cpu_flush(void *state)
{
    struct off_cpu *off_cpu = state;

    table_each(slot, &off_cpu->threads)
        emit_wait(off_cpu, slot->value);
}

static void move_sample(struct resolved_sample *sample, struct stack_store *store)
{
    if (sample->stack)
        stack_store_move(store, &sample->task, &sample->stack);
}

static void off_cpu_move(void *state, struct stack_store *store)
{
    struct off_cpu *off_cpu = state;

    table_each(slot, &off_cpu->threads) {
        struct tracked_thread *tracked = slot->value;

        move_sample(&tracked->wait.sample, store);
        move_sample(&tracked->run.sample, store);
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
