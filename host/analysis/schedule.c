#include "host/analysis/schedule.h"

#include <stdio.h>
#include <sys/param.h>

#include "host/analysis/preemption.h"
#include "host/base/memory.h"
#include "host/base/rank.h"
#include "host/base/text.h"
#include "host/perfdata/attr.h"
#include "host/perfdata/sample_arrays.h"
#include "host/profile/call_tree.h"
#include "host/profile/unknown_time.h"

#define SECOND 1000000000ULL
/* A wait's stack and its switch are two samples, and the second comes within this time. */
#define SAME_SWITCH (SECOND / 100)

static const struct sched_span unknown_span = {
    .cpu = NO_CPU, .priority = SCHED_UNKNOWN_PRIORITY, .state = SPAN_UNKNOWN};

/* A clock if there is one, else cycles at a frequency. */
static const struct event *find_timer(const struct recording *recording)
{
    const struct event *cycles = NULL;

    vec_each(event, &recording->events) {
        const struct perf_event_attr *attr = &(*event)->attr;

        if (attr_is_clock(attr) && !(*event)->derived)
            return *event;
        if (!cycles && attr_is_cycles(attr) && attr->freq && attr->sample_freq)
            cycles = *event;
    }
    return cycles;
}

struct schedule *schedule_create(const struct recording *recording)
{
    struct sched_contents contents = sched_contents_of(recording);

    if (!contents.switches)
        return NULL;

    struct schedule *schedule = memory_alloc(1, sizeof *schedule);

    schedule->recording = recording;
    schedule->contents = contents;
    schedule->hides_preemption = !contents.has_priorities && preemption_is_hidden(recording);
    schedule->timer = find_timer(recording);
    schedule->reader = sched_reader_create(recording);
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    vec_each(thread, &schedule->threads) {
        vec_deinit(&(*thread)->spans);
        vec_deinit(&(*thread)->samples);
    }
    vec_each(cpu, &schedule->cpus) {
        vec_deinit(&cpu->runs);
        vec_deinit(&cpu->interrupts);
    }
    vec_deinit(&schedule->threads);
    vec_deinit(&schedule->known);
    vec_deinit(&schedule->cpus);
    vec_deinit(&schedule->gaps);
    table_deinit(&schedule->by_tid);
    arena_deinit(&schedule->arena);
    sched_reader_destroy(schedule->reader);
    free(schedule);
}

size_t schedule_index_after(const void *items, size_t count, size_t item_size, uint64_t time)
{
    return rank_by_key((const uint64_t *)items + 1, count, item_size, time);
}

bool schedule_is_user_thread(const struct schedule *schedule, const struct sched_thread *thread)
{
    const struct sched_thread *first = table_get(&schedule->by_tid, (uint32_t)thread->pid);

    return first && first->has_mappings;
}

/* Without a history, a new thread takes the place of the old one with its tid. */
static struct sched_thread *add_thread(struct schedule *schedule, int32_t tid)
{
    struct sched_thread *thread =
        schedule->take_span ? table_get(&schedule->by_tid, (uint32_t)tid) : NULL;

    if (!thread) {
        thread = arena_new(&schedule->arena, struct sched_thread);
        thread->index = (unsigned)schedule->threads.count;
        thread->comm = arena_printf(&schedule->arena, ":%d", tid);
        vec_push(&schedule->threads, thread);
        table_put(&schedule->by_tid, (uint32_t)tid, thread);
    }
    thread->pid = thread->tid = tid;
    thread->has_exited = thread->has_mappings = false;
    thread->open = thread->next_wait = unknown_span;
    return thread;
}

/* NULL for the idle task and for an unknown one. */
static struct sched_thread *find_thread(struct schedule *schedule, int32_t tid)
{
    if (tid <= 0)
        return NULL;
    return table_get(&schedule->by_tid, (uint32_t)tid) ?: add_thread(schedule, tid);
}

static void name_thread(struct schedule *schedule, struct sched_thread *thread, const char *comm)
{
    char clean[SCHED_NAME_SIZE];

    snprintf(clean, sizeof clean, "%s", comm);
    thread->comm = arena_intern(&schedule->arena, text_clean(clean));
    thread->has_name = true;
}

static struct sched_thread *find_task(struct schedule *schedule, const struct sched_task *task)
{
    struct sched_thread *thread = find_thread(schedule, task->tid);

    if (thread && !thread->has_name && task->comm[0])
        name_thread(schedule, thread, task->comm);
    return thread;
}

static struct sched_cpu *find_cpu(struct schedule *schedule, int cpu)
{
    if (cpu < 0 || cpu >= SCHEDULE_CPUS_MAX)
        return NULL;
    if ((size_t)cpu >= schedule->cpus.count)
        vec_resize(&schedule->cpus, (size_t)cpu + 1);
    return &schedule->cpus.items[cpu];
}

/* Ends the open span at `time`. Another like it goes on from there. */
static void cut_span(struct schedule *schedule, struct sched_thread *thread, uint64_t time)
{
    struct sched_span *span = &thread->open;

    if (span->state != SPAN_UNKNOWN && time >= span->start) {
        span->end = time;
        if (schedule->take_span)
            schedule->take_span(schedule->context, thread, span);
        else
            vec_push(&thread->spans, *span);
    }
    span->start = time;
}

static void enter_state(struct schedule *schedule, struct sched_thread *thread,
                        enum span_state state, int priority)
{
    cut_span(schedule, thread, schedule->end);
    thread->open.state = state;
    thread->open.priority = (int16_t)priority;
    thread->open.may_be_ready = false;
    thread->open.waker = NULL;
    thread->open.woken_by = WAKER_UNKNOWN;
    if (state == SPAN_RUNNING) {
        thread->open.stack = NULL;
        thread->open.site = 0;
        thread->next_wait = unknown_span;
    }
}

static void note_known(struct schedule *schedule, struct sched_thread *thread)
{
    if (!thread->is_known)
        vec_push(&schedule->known, thread);
    thread->is_known = true;
}

/* A record shows the thread in `state`. If no record came before, it has been so all along. If one
 * said otherwise, another is missing, and the time between is unknown. */
static void expect_state(struct schedule *schedule, struct sched_thread *thread,
                         enum span_state state, int priority)
{
    bool is_first = thread->open.state == SPAN_UNKNOWN;

    if (thread->open.state == state)
        return;
    if (is_first)
        note_known(schedule, thread);
    thread->open = unknown_span;
    thread->open.state = state;
    thread->open.priority = (int16_t)priority;
    thread->open.start = is_first ? schedule->known_since : schedule->end;
    if (thread->spans.count)
        thread->open.start = MAX(thread->open.start, vec_last(&thread->spans)->end);
}

static void cut_run(const struct schedule *schedule, struct sched_cpu *cpu, uint64_t time)
{
    cpu->open.end = time;
    if (cpu->is_known && time > cpu->open.start && !schedule->take_span)
        vec_push(&cpu->runs, cpu->open);
    cpu->open.start = time;
}

static void wake(struct schedule *schedule, struct sched_thread *thread,
                 const struct sched_span *wakeup)
{
    thread->open.waker = wakeup->waker;
    thread->open.woken_by = wakeup->woken_by;
    enter_state(schedule, thread, SPAN_READY, wakeup->priority);
}

static void take_wakeup(struct schedule *schedule, const struct record *record,
                        const struct sched_record *wakeup)
{
    struct sched_thread *thread = find_task(schedule, &wakeup->next);
    struct sched_span how = {.priority = (int16_t)wakeup->next.priority};

    if (!thread)
        return;
    how.waker = wakeup->in_interrupt ? NULL : find_thread(schedule, record->tid);
    how.woken_by = wakeup->in_interrupt ? WAKER_INTERRUPT
                   : how.waker          ? WAKER_THREAD
                                        : WAKER_UNKNOWN;
    if (thread->open.state == SPAN_UNKNOWN && record->tid != thread->tid)
        expect_state(schedule, thread, SPAN_BLOCKED, how.priority);
    if (thread->open.state == SPAN_BLOCKED) {
        wake(schedule, thread, &how);
    } else if (thread->open.state == SPAN_RUNNING) {
        /* It is on its way to sleep, and may yet leave its CPU for a moment. */
        thread->next_wait.waker = how.waker;
        thread->next_wait.woken_by = how.woken_by;
    }
}

static void leave_cpu(struct schedule *schedule, struct sched_thread *thread, int cpu,
                      const struct sched_record *record)
{
    enum switch_cause cause = record->prev_state == 'R' ? SWITCH_PREEMPTED
                              : schedule->hides_preemption
                                  ? preemption_of_stack(thread->next_wait.stack)
                                  : SWITCH_BLOCKED;

    expect_state(schedule, thread, SPAN_RUNNING, record->prev.priority);
    thread->open.cpu = (int16_t)cpu;
    enter_state(schedule, thread, cause == SWITCH_PREEMPTED ? SPAN_READY : SPAN_BLOCKED,
                record->prev.priority);
    thread->open.may_be_ready = cause == SWITCH_UNKNOWN;
    thread->open.letter = record->prev_state;
    thread->open.stack = thread->next_wait.stack;
    thread->open.site = thread->next_wait.site;
    thread->has_exited |= record->prev_state == 'X' || record->prev_state == 'Z';
}

static void enter_cpu(struct schedule *schedule, struct sched_thread *thread, int cpu, int priority)
{
    if (thread->open.state == SPAN_BLOCKED && thread->next_wait.woken_by != WAKER_UNKNOWN) {
        /* The wake-up came before it had left its CPU. */
        thread->open.waker = thread->next_wait.waker;
        thread->open.woken_by = thread->next_wait.woken_by;
        cut_span(schedule, thread, thread->open.start);
        thread->open.state = SPAN_READY;
    } else if (thread->open.state != SPAN_READY) {
        /* Whether it was ready or blocked before its first record is anyone's guess. */
        expect_state(schedule, thread, SPAN_BLOCKED, priority);
    }
    thread->open.cpu = (int16_t)cpu;
    enter_state(schedule, thread, SPAN_RUNNING, priority);
}

static void switch_cpu(struct schedule *schedule, struct sched_cpu *cpu,
                       const struct sched_record *record, const struct sched_thread *prev,
                       const struct sched_thread *next)
{
    if (!cpu->is_known && record->prev.tid != SCHED_UNKNOWN_TID) {
        uint64_t start = MAX(cpu->open.start, schedule->known_since);

        cpu->open = (struct sched_run){start, 0, prev, record->prev.priority};
        cpu->is_known = true;
    }
    cpu->is_known &= cpu->open.thread == prev;
    cut_run(schedule, cpu, schedule->end);
    cpu->open = (struct sched_run){schedule->end, 0, next, record->next.priority};
    cpu->is_known = record->next.tid != SCHED_UNKNOWN_TID;
}

static void take_switch(struct schedule *schedule, int cpu_number,
                        const struct sched_record *record)
{
    struct sched_cpu *cpu = find_cpu(schedule, cpu_number);
    struct sched_thread *prev = find_task(schedule, &record->prev);
    struct sched_thread *next = find_task(schedule, &record->next);

    /* A thread that has exited has no tid in its last switch record. */
    if (cpu && cpu->is_known && cpu->open.thread && record->prev.tid == SCHED_UNKNOWN_TID)
        prev = schedule->threads.items[cpu->open.thread->index];
    schedule->switches++;
    if (prev)
        leave_cpu(schedule, prev, cpu ? cpu_number : NO_CPU, record);
    if (next)
        enter_cpu(schedule, next, cpu ? cpu_number : NO_CPU, record->next.priority);
    if (cpu)
        switch_cpu(schedule, cpu, record, prev, next);
}

static uint64_t stack_pointer_of(const struct recording *recording, const struct record *sample)
{
    uint64_t spare[USER_REGISTERS_MAX];
    unsigned sp = recording->cpu->perf_sp;

    if (sample_registers_abi(sample) == PERF_SAMPLE_REGS_ABI_NONE ||
        !(sample_register_mask(sample) >> sp & 1))
        return 0;
    return sample_registers(recording, sample, spare)[sp];
}

/* The program's part of a stack tells where it waits; a kernel thread has only the kernel's. Where
 * callers are missing, the stack pointer stands in for them. */
static uint32_t site_of(const struct schedule *schedule, const struct resolved_sample *sample)
{
    const struct stack *stack = sample->stack;
    bool has_user_frames = !stack->frames[stack->depth - 1]->kernel;
    uint64_t hash =
        call_stack_is_incomplete(stack) ? stack_pointer_of(schedule->recording, sample->record) : 0;

    for (unsigned i = 0; i < stack->depth; i++)
        if (!has_user_frames || !stack->frames[i]->kernel)
            hash = hash_mix(hash, stack->frames[i]->address);
    return (uint32_t)hash | 1;
}

static void take_wait_stack(struct schedule *schedule, const struct resolved_sample *sample)
{
    struct sched_thread *thread = find_thread(schedule, sample->record->tid);

    if (!thread || !sample->stack)
        return;

    /* It comes just before its switch or just after. */
    bool has_left = thread->open.state != SPAN_RUNNING && thread->open.state != SPAN_UNKNOWN &&
                    !thread->open.stack && thread->open.start + SAME_SWITCH > sample->time;
    struct sched_span *wait = has_left ? &thread->open : &thread->next_wait;

    wait->stack = sample->stack;
    wait->site = site_of(schedule, sample);

    /* Another CPU may even have woken it in between. */
    struct sched_span *last = thread->spans.count ? vec_last(&thread->spans) : wait;

    if (has_left && last->state == SPAN_BLOCKED && last->end == wait->start && !last->stack) {
        last->stack = wait->stack;
        last->site = wait->site;
    }
}

/* One that ends later may hold the ones before, and its length leaves them out. So it fills the
 * room between those. */
static void take_interrupt(struct schedule *schedule, struct sched_cpu *cpu, uint64_t length,
                           const char *name)
{
    enum { NESTED_MAX = 64 };
    struct sched_interrupt pieces[2 * NESTED_MAX + 1];
    size_t count = 0;
    uint64_t end = schedule->end;

    name = arena_intern(&schedule->arena, name);
    while (length) {
        uint64_t floor = cpu->interrupts.count ? vec_last(&cpu->interrupts)->end : schedule->start;
        uint64_t room = MIN(end - floor, length);

        if (room)
            pieces[count++] = (struct sched_interrupt){end - room, end, name};
        length -= room;
        if (!length || !cpu->interrupts.count || count + 2 > COUNT_OF(pieces))
            break;
        pieces[count] = cpu->interrupts.items[--cpu->interrupts.count];
        end = pieces[count++].start;
    }
    while (count)
        vec_push(&cpu->interrupts, pieces[--count]);
}

/* What is lost on one CPU may have woken or moved any thread. */
static void take_gap(struct schedule *schedule, const struct sched_cpu *cpu)
{
    uint64_t start = MAX(cpu ? cpu->last_time : schedule->end, schedule->known_since);

    if (!schedule->start || schedule->gap_start)
        return;
    schedule->gap_start = start;
    vec_each(thread, &schedule->known) {
        if (!(*thread)->has_exited)
            cut_span(schedule, *thread, start);
        (*thread)->open = (*thread)->next_wait = unknown_span;
        (*thread)->is_known = false;
    }
    schedule->known.count = 0;
    vec_each(each, &schedule->cpus) {
        cut_run(schedule, each, MAX(start, each->open.start));
        each->is_known = false;
    }
}

/* A gap lasts until the next record. */
static void advance(struct schedule *schedule, uint64_t time)
{
    schedule->end = MAX(MAX(schedule->end, time), 1);
    if (!schedule->start)
        schedule->start = schedule->known_since = schedule->end;
    if (!schedule->gap_start)
        return;
    if (!schedule->take_span)
        vec_push(&schedule->gaps, (struct sched_gap){schedule->gap_start, schedule->end});
    schedule->known_since = schedule->end;
    schedule->gap_start = 0;
}

static void take_sched_record(struct schedule *schedule, const struct record *record,
                              const struct sched_record *sched)
{
    struct sched_cpu *cpu = find_cpu(schedule, record->cpu);

    if (sched->kind == SCHED_RECORD_GAP) {
        take_gap(schedule, cpu);
        return;
    }
    advance(schedule, record->time);
    if (cpu)
        cpu->last_time = schedule->end;
    if (sched->kind == SCHED_RECORD_SWITCH)
        take_switch(schedule, record->cpu, sched);
    else if (sched->kind != SCHED_RECORD_INTERRUPT)
        take_wakeup(schedule, record, sched);
    else if (cpu && !schedule->take_span)
        take_interrupt(schedule, cpu, record->sample.period, sched->interrupt);
}

static void take_timer_sample(struct schedule *schedule, const struct resolved_sample *sample)
{
    const struct perf_event_attr *attr = &sample->event->attr;
    struct sched_thread *thread = find_thread(schedule, sample->record->tid);
    uint64_t period = attr_is_clock(attr) ? sample->period : SECOND / attr->sample_freq;

    if (thread && sample->stack && !schedule->take_span &&
        (!thread->samples.count || vec_last(&thread->samples)->time <= sample->time))
        vec_push(&thread->samples, (struct sched_sample){sample->time, period, sample->stack});
}

void schedule_take_sample(struct schedule *schedule, const struct resolved_sample *sample)
{
    const struct record *record = sample->record;
    struct sched_record sched;

    if (sample->event->derived || unknown_time_is_in(record))
        return;
    if (record->tid > 0 && record->pid > 0)
        find_thread(schedule, record->tid)->pid = record->pid;
    if (sample->event == schedule->timer)
        take_timer_sample(schedule, sample);
    if (!sched_read(schedule->reader, record, &sched))
        return;
    /* Stock perf has the stacks in the switches themselves, if anywhere. */
    if (sched.kind == SCHED_RECORD_WAIT_STACK ||
        (sched.kind == SCHED_RECORD_SWITCH && !schedule->contents.waits))
        take_wait_stack(schedule, sample);
    if (sched.kind != SCHED_RECORD_WAIT_STACK)
        take_sched_record(schedule, record, &sched);
}

static void take_fork(struct schedule *schedule, const struct record *record)
{
    const struct sched_thread *parent = find_thread(schedule, record->task.parent_tid);
    const struct sched_thread *known = table_get(&schedule->by_tid, (uint32_t)record->tid);
    /* A recorder describes the threads that it finds by such records too, before any other. */
    bool is_new = schedule->start && !schedule->gap_start && record->time;
    struct sched_thread *thread = known && (is_new || known->has_exited)
                                      ? add_thread(schedule, record->tid)
                                      : find_thread(schedule, record->tid);

    thread->pid = record->pid;
    if (parent && parent->has_name)
        name_thread(schedule, thread, parent->comm);
    thread->has_mappings |= parent && schedule_is_user_thread(schedule, parent);
    if (is_new) {
        note_known(schedule, thread);
        thread->open.state = SPAN_READY;
        thread->open.start = MAX(record->time, schedule->end);
    }
}

void schedule_take_record(struct schedule *schedule, const struct record *record)
{
    struct sched_record sched;

    if (record->type == PERF_RECORD_SAMPLE)
        return;
    if (sched_read(schedule->reader, record, &sched))
        take_sched_record(schedule, record, &sched);
    if (record->tid <= 0 || record->pid <= 0)
        return;
    if (record->type == PERF_RECORD_FORK) {
        take_fork(schedule, record);
    } else if (record->type == PERF_RECORD_EXIT) {
        find_thread(schedule, record->tid)->has_exited = true;
    } else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        find_thread(schedule, record->pid)->has_mappings = true;
    } else if (record->type == PERF_RECORD_COMM) {
        struct sched_thread *thread = find_thread(schedule, record->tid);

        thread->pid = record->pid;
        /* A thread that calls exec takes over the tid of the first, which has exited. */
        thread->has_exited &= !(record->misc & PERF_RECORD_MISC_COMM_EXEC);
        /* After a gap, the name ":TID" only takes the old one away. */
        if (record->comm[0] != ':' || !thread->has_name)
            name_thread(schedule, thread, record->comm);
    }
}

/* A recording of some tasks alone misses the switches that take the others off their CPUs. */
static bool goes_on(const struct schedule *schedule, const struct sched_thread *thread)
{
    const struct sched_span *span = &thread->open;

    return !thread->has_exited && (span->state != SPAN_RUNNING || span->cpu == NO_CPU ||
                                   schedule->cpus.items[span->cpu].open.thread == thread);
}

void schedule_flush(struct schedule *schedule)
{
    vec_each(thread, &schedule->known)
        if (goes_on(schedule, *thread) && (*thread)->open.start < schedule->end)
            cut_span(schedule, *thread, schedule->end);
    vec_each(cpu, &schedule->cpus)
        cut_run(schedule, cpu, schedule->end);
}
