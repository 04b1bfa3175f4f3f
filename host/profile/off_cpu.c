#include "host/profile/off_cpu.h"

#include "host/base/memory.h"

/* The recorded event counts switches, and under its recorded name it would pass for time. */
static const char recorded_name[] = "off-cpu", shown_name[] = "off-cpu-switches";

struct runner {
    /* While it waits, the sample of its switch, whose period is the number of switches that the
     * sample stands for. Else `stack` is NULL. */
    struct resolved_sample wait;
    uint64_t ip;
    uint16_t misc;
    bool preempted;
    uint64_t running_since; /* 0 off the CPU, or where that is unknown. */
    uint64_t run_time;      /* Before `running_since`, and in no sample yet. */
};

struct off_cpu {
    const struct event *switches, *timer; /* The latter may be NULL. */
    struct event *wall_time, *on_cpu, *blocked, *preempted;
    struct table runners; /* By tid. */
    uint64_t now, clock_period;
    bool
        misses_switches; /* Records were lost, or the agent thinned samples and dropped switches. */
    off_cpu_emit_fn *emit;
    void *context;
};

static bool is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* A clock if there is one, else cycles, which run evenly enough to place time by. */
static const struct event *find_timer(const struct recording *recording)
{
    const struct event *cycles = NULL;

    vec_each(event, &recording->events) {
        const struct perf_event_attr *attr = &(*event)->attr;

        if (is_clock(attr))
            return *event;
        if (!cycles && attr->type == PERF_TYPE_HARDWARE &&
            (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES)
            cycles = *event;
    }
    return cycles;
}

struct off_cpu *off_cpu_create(struct recording *recording, off_cpu_emit_fn *emit, void *context)
{
    struct event *switches = NULL;

    vec_each(event, &recording->events)
        if (strcmp((*event)->name, recorded_name) == 0 || strcmp((*event)->name, shown_name) == 0)
            switches = *event;
    if (!switches)
        return NULL;

    struct off_cpu *off_cpu = memory_alloc(1, sizeof *off_cpu);

    recording_name_event(recording, switches, shown_name);
    off_cpu->switches = switches;
    off_cpu->timer = find_timer(recording);
    off_cpu->wall_time = recording_derive_event(recording, switches, "wall-time");
    off_cpu->on_cpu = recording_derive_event(recording, switches, "on-cpu");
    off_cpu->blocked = recording_derive_event(recording, switches, "blocked");
    off_cpu->preempted = recording_derive_event(recording, switches, "preempted");
    off_cpu->on_cpu->leader = off_cpu->blocked->leader = off_cpu->preempted->leader =
        off_cpu->wall_time->index;
    off_cpu->emit = emit;
    off_cpu->context = context;
    return off_cpu;
}

void off_cpu_destroy(struct off_cpu *off_cpu)
{
    if (!off_cpu)
        return;
    table_each(slot, &off_cpu->runners)
        free(slot->value);
    table_deinit(&off_cpu->runners);
    free(off_cpu);
}

/* Emits a wait up to now, from where it then goes on. */
static void emit_wait(struct off_cpu *off_cpu, struct runner *runner)
{
    const struct event *events[] = {runner->preempted ? off_cpu->preempted : off_cpu->blocked,
                                    off_cpu->wall_time};
    struct resolved_sample *wait = &runner->wait;

    if (!wait->stack || off_cpu->now <= wait->time)
        return;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct resolved_sample sample = *wait;
        struct record record = {.type = PERF_RECORD_SAMPLE,
                                .misc = runner->misc,
                                .event = events[i],
                                .time = wait->time,
                                .pid = wait->task->pid,
                                .tid = wait->task->tid,
                                .cpu = wait->cpu,
                                .sample.ip = runner->ip};

        sample.record = &record;
        sample.event = events[i];
        sample.period = record.sample.period = (off_cpu->now - wait->time) * wait->period;
        off_cpu->emit(off_cpu->context, &sample, wait->period == 1);
    }
    wait->time = off_cpu->now;
}

static void stop_running(struct runner *runner, uint64_t now)
{
    if (runner->running_since && now > runner->running_since)
        runner->run_time += now - runner->running_since;
    runner->running_since = 0;
}

static void emit_run(struct off_cpu *off_cpu, struct runner *runner, struct resolved_sample sample)
{
    const struct perf_event_attr *attr = &sample.event->attr;

    if (is_clock(attr)) {
        off_cpu->misses_switches |= off_cpu->clock_period && sample.period != off_cpu->clock_period;
        off_cpu->clock_period = sample.period;
    } else {
        sample.period = attr->freq && attr->sample_freq ? 1000000000 / attr->sample_freq : 0;
    }
    /* A clock skips the ticks that fall while interrupts are off or an emulator isn't running, and
     * its samples don't say so. The switches give the true time, unless some are missing. */
    if (runner && (runner->running_since || runner->run_time) &&
        !(is_clock(attr) && off_cpu->misses_switches)) {
        stop_running(runner, sample.time);
        sample.period = runner->run_time;
    }
    if (runner) {
        runner->run_time = 0;
        runner->running_since = sample.time;
    }
    sample.event = off_cpu->on_cpu;
    off_cpu->emit(off_cpu->context, &sample, false);
    sample.event = off_cpu->wall_time;
    off_cpu->emit(off_cpu->context, &sample, false);
}

void off_cpu_take_sample(struct off_cpu *off_cpu, const struct resolved_sample *sample,
                         const struct thread *thread)
{
    struct runner *runner = table_get(&off_cpu->runners, (uint32_t)thread->tid);

    off_cpu->now = sample->time;
    /* The idle task waits for nothing. */
    if (thread->tid <= 0)
        return;
    if (!runner && !thread->exited) {
        runner = memory_alloc(1, sizeof *runner);
        table_add(&off_cpu->runners, (uint32_t)thread->tid, runner);
    }
    /* If it was waiting, the record of its return was lost, and the wait's length with it. */
    if (runner)
        runner->wait.stack = NULL;
    if (sample->event == off_cpu->timer) {
        emit_run(off_cpu, runner, *sample);
    } else if (sample->event == off_cpu->switches && runner) {
        stop_running(runner, sample->time);
        off_cpu->misses_switches |= sample->period > 1;
        runner->wait = *sample;
        runner->wait.user = NULL;
        runner->ip = sample->record->sample.ip;
        runner->misc = sample->record->misc;
        runner->preempted = false;
    }
}

static void take_switch(struct off_cpu *off_cpu, struct runner *runner, const struct record *record)
{
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        stop_running(runner, record->time);
        runner->preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    } else {
        emit_wait(off_cpu, runner);
        runner->wait.stack = NULL;
        runner->running_since = record->time;
    }
}

void off_cpu_take_record(struct off_cpu *off_cpu, const struct record *record)
{
    struct runner *runner = table_get(&off_cpu->runners, (uint32_t)record->tid);

    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        off_cpu->now = record->time;
        if (runner)
            take_switch(off_cpu, runner, record);
    } else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK) {
        free(table_remove(&off_cpu->runners, (uint32_t)record->tid, NULL));
    } else if (record->type == PERF_RECORD_LOST) {
        off_cpu->misses_switches = true;
    }
}

void off_cpu_flush(struct off_cpu *off_cpu)
{
    table_each(slot, &off_cpu->runners)
        emit_wait(off_cpu, slot->value);
}

void off_cpu_move(struct off_cpu *off_cpu, struct stack_store *store)
{
    table_each(slot, &off_cpu->runners) {
        struct resolved_sample *wait = &((struct runner *)slot->value)->wait;

        if (wait->stack) {
            wait->stack = stack_store_adopt(store, wait->stack);
            wait->task =
                stack_store_task(store, wait->task->pid, wait->task->tid, wait->task->comm);
        }
    }
}
