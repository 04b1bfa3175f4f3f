#include "host/view/sched/replay.h"

#include "host/analysis/schedule.h"
#include "host/base/text.h"
#include "host/profile/notes.h"

static struct replay_thread *new_thread(struct replay *replay, int32_t tid, const char *comm)
{
    struct replay_thread *thread = arena_new(&replay->arena, struct replay_thread);

    *thread = (struct replay_thread){tid,
                                     tid,
                                     -1,
                                     arena_intern(&replay->arena, comm),
                                     .epoch = replay->epoch,
                                     .state = arena_alloc(&replay->arena, replay->state_size)};
    return thread;
}

static struct replay_thread *add_thread(struct replay *replay, int32_t tid)
{
    char comm[SCHED_NAME_SIZE];

    snprintf(comm, sizeof comm, ":%d", tid);

    struct replay_thread *thread = new_thread(replay, tid, comm);

    vec_push(&replay->threads, thread);
    table_put(&replay->by_tid, (uint32_t)tid, thread);
    return thread;
}

static struct replay_cpu *find_cpu(struct replay *replay, int cpu)
{
    if (cpu < 0 || cpu >= SCHEDULE_CPUS_MAX)
        return NULL;
    while (replay->cpus.count <= (size_t)cpu)
        vec_push(&replay->cpus, (struct replay_cpu){.idle = new_thread(replay, 0, "swapper")});
    return &replay->cpus.items[cpu];
}

/* NULL if the tid is unknown. */
static struct replay_thread *find_thread(struct replay *replay, int32_t tid, int cpu)
{
    if (tid < 0 || (tid == SCHED_IDLE_TID && !find_cpu(replay, cpu)))
        return NULL;

    struct replay_thread *thread =
        tid == SCHED_IDLE_TID
            ? find_cpu(replay, cpu)->idle
            : table_get(&replay->by_tid, (uint32_t)tid) ?: add_thread(replay, tid);

    if (thread->epoch != replay->epoch && replay->forget)
        replay->forget(thread->state);
    thread->epoch = replay->epoch;
    return thread;
}

static void name_thread(struct replay *replay, struct replay_thread *thread, const char *comm)
{
    char clean[SCHED_NAME_SIZE];

    snprintf(clean, sizeof clean, "%s", comm);

    const char *name = arena_intern(&replay->arena, text_clean(clean));

    thread->renames += name != thread->comm;
    thread->comm = name;
    thread->has_name = true;
}

static struct replay_thread *find_task(struct replay *replay, const struct sched_task *task,
                                       int cpu)
{
    struct replay_thread *thread = find_thread(replay, task->tid, cpu);

    if (thread && thread->tid && !thread->has_name && task->comm[0])
        name_thread(replay, thread, task->comm);
    return thread;
}

static void take_task_record(struct replay *replay, const struct record *record)
{
    struct replay_thread *thread = find_thread(replay, record->tid, NO_CPU);

    if (record->type == PERF_RECORD_FORK) {
        const struct replay_thread *parent = find_thread(replay, record->task.parent_tid, NO_CPU);

        if (thread->has_exited)
            thread = add_thread(replay, record->tid);
        thread->parent = record->task.parent_tid;
        if (parent && parent->has_name)
            name_thread(replay, thread, parent->comm);
    }
    if (record->type == PERF_RECORD_COMM && (record->comm[0] != ':' || !thread->has_name))
        name_thread(replay, thread, record->comm);
    thread->has_exited = record->type == PERF_RECORD_EXIT;
    thread->pid = record->pid;
}

static void take_switch(struct replay *replay, const struct record *record,
                        const struct sched_record *sched)
{
    struct replay_cpu *cpu = find_cpu(replay, record->cpu);

    if (!cpu)
        return;

    struct replay_switch change = {record->time,
                                   cpu->last_switch,
                                   record->cpu,
                                   find_task(replay, &sched->prev, record->cpu),
                                   find_task(replay, &sched->next, record->cpu),
                                   sched};

    /* A thread that has exited has no tid in its last switch record. */
    if (!change.prev)
        change.prev = cpu->current;
    if (change.prev != cpu->current || change.since > change.time)
        change.since = 0;
    cpu->current = change.next;
    cpu->last_switch = change.next ? change.time : 0;
    replay->take_switch(replay->context, &change);
}

static void take_gap(struct replay *replay, const struct record *record)
{
    struct replay_cpu *cpu = find_cpu(replay, record->cpu);

    replay->epoch++;
    vec_each(each, &replay->cpus)
        if (!cpu || each == cpu)
            *each = (struct replay_cpu){.idle = each->idle};
    if (replay->take_gap)
        replay->take_gap(replay->context, record);
}

static void take_sched_record(struct replay *replay, const struct record *record,
                              const struct sched_record *sched)
{
    if (sched->kind == SCHED_RECORD_SWITCH) {
        take_switch(replay, record, sched);
    } else if (sched->kind == SCHED_RECORD_GAP) {
        take_gap(replay, record);
    } else if (sched->kind == replay->wakeup_kind || sched->kind == SCHED_RECORD_WAKEUP_NEW) {
        struct replay_thread *woken = find_task(replay, &sched->next, NO_CPU);

        if (woken && replay->take_wakeup)
            replay->take_wakeup(replay->context, record,
                                find_thread(replay, record->tid, record->cpu), woken);
    }
}

static void take_record(void *context, const struct record *record)
{
    struct replay *replay = context;
    struct sched_record sched;

    if (record->tid > 0 && (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
                            record->type == PERF_RECORD_COMM))
        take_task_record(replay, record);
    if (record->type == PERF_RECORD_SAMPLE && record->tid > 0 && record->pid > 0)
        find_thread(replay, record->tid, NO_CPU)->pid = record->pid;
    if (sched_read(replay->reader, record, &sched)) {
        take_sched_record(replay, record, &sched);
    } else if (replay->take_note) {
        struct sched_note note = sched_note_read(replay->formats, replay->input->recording, record);
        struct replay_thread *subject = note.kind ? find_thread(replay, note.tid, NO_CPU) : NULL;

        if (subject)
            replay->take_note(replay->context, record,
                              find_thread(replay, record->tid, record->cpu), subject, &note);
    }
}

static void take_stack(void *context, const struct resolved_sample *sample)
{
    struct replay *replay = context;
    const struct event *source = replay->contents.waits ?: replay->contents.switches;

    if (sample->event == source && event_has_callers(source) && sample->record->tid > 0 &&
        (replay->contents.waits || replay->contents.has_priorities))
        replay->take_stack(replay->context, find_thread(replay, sample->record->tid, NO_CPU),
                           sample);
}

/* The pipeline makes stacks only for a sink that takes samples. */
static void ignore_sample(void *context, const struct resolved_sample *sample)
{
    (void)context;
    (void)sample;
}

bool replay_init(struct replay *replay, struct input *input, struct error *error)
{
    const struct recording *recording = input->recording;

    replay->contents = sched_contents_of(recording);
    if (!replay->contents.switches || !(recording_sample_fields(recording) & PERF_SAMPLE_CPU))
        return error_set(error, "%s has no switches of whole CPUs; record with --sched",
                         input->name);
    replay->input = input;
    replay->filter = pipeline_provenance(input->pipeline)->filter;
    replay->reader = sched_reader_create(recording);
    replay->formats = tracepoints_create(recording, NULL, NULL);
    replay->wakeup_kind =
        !replay->ignores_waking && sched_find_tracepoint(recording, "sched_waking")
            ? SCHED_RECORD_WAKING
            : SCHED_RECORD_WAKEUP;
    find_cpu(replay, (int)recording->cpus_online - 1);
    return true;
}

bool replay_run(struct replay *replay, struct error *error)
{
    struct pipeline_sink sink = {.record = take_record, .context = replay};

    if (replay->take_stack) {
        sink.sample = ignore_sample;
        sink.unfiltered = take_stack;
    }
    return input_run(replay->input, &sink, error);
}

void replay_print_notes(const struct replay *replay)
{
    const struct input *input = replay->input;

    fflush(stdout);
    if (replay->take_wakeup && !replay->contents.has_wakeups)
        notice("%s has no wake-ups, so the delay after a sleep is unknown and not counted; they "
               "need a kernel with tracepoints",
               input->name);
    notes_print(
        &(struct profile){input->recording, .provenance = pipeline_provenance(input->pipeline)},
        "");
}

void replay_deinit(struct replay *replay)
{
    sched_reader_destroy(replay->reader);
    tracepoints_destroy(replay->formats);
    vec_deinit(&replay->threads);
    vec_deinit(&replay->cpus);
    table_deinit(&replay->by_tid);
    arena_deinit(&replay->arena);
}

bool replay_shows_thread(const struct replay *replay, const struct replay_thread *thread)
{
    return !replay->filter ||
           (thread && filter_shows_task(replay->filter, &(struct task){.pid = thread->pid,
                                                                       .tid = thread->tid,
                                                                       .comm = thread->comm}));
}

bool replay_covers(const struct replay *replay, int cpu, uint64_t time, uint64_t *length)
{
    uint64_t period = length ? *length : 0;

    return !replay->filter ||
           (filter_shows_cpu(replay->filter, cpu) &&
            (period ? (*length = filter_time_overlap(replay->filter, time, period)) > 0
                    : filter_time_within(replay->filter, time) == time));
}

bool replay_shows_cpu(const struct replay *replay, int cpu)
{
    return !replay->filter || filter_shows_cpu(replay->filter, cpu);
}
