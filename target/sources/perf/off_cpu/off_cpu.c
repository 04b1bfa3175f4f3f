#include "target/sources/perf/off_cpu/off_cpu.h"

#include <limits.h>
#include <time.h>

#include "shared/sparse.h"
#include "target/files.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/metadata/metadata.h"
#include "target/metadata/synthesize.h"
#include "target/notice.h"
#include "target/records.h"
#include "target/sources/perf/off_cpu/accounts.h"
#include "target/sources/perf/off_cpu/kernel_stack.h"
#include "target/sources/perf/off_cpu/snapshot.h"

enum { BETWEEN_SWEEPS_MS = 50, SNAPSHOTS_A_SWEEP = 8 };

/* A record has its time a moment before it is in its ring. */
#define WRITING_TIME MILLISECOND
/* A wait whose sample the kernel lost gets a stack from /proc once it is this old. */
#define SNAPSHOT_AGE (20 * MILLISECOND)
/* A wait of this age is taken to outlast a loss of records. */
#define QUIET_WAIT (200 * MILLISECOND)
/* A thread still switches after its EXIT record, and mustn't be taken for a new one. */
#define KEPT_AFTER_EXIT (2 * SECOND)

static const struct counters *recording;
static struct rings *merged;
static unsigned event, timer; /* The latter may be EVENTS_MAX. */
static bool has_started, has_finished, missed_exits;
static SPARSE bool misses_switches[CPUS_MAX];
static uint64_t drained_until, next_sweep;
/* The snapshots of the last sweep. They hold if the next drain doesn't show their threads waking.
 */
static struct watched_thread *unconfirmed[SNAPSHOTS_A_SWEEP];
static unsigned unconfirmed_count;

static uint64_t read_clock(void)
{
    struct timespec time;

    clock_gettime(recording->events->items[0].attr.clockid, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static void advance(uint64_t time)
{
    if (time > accounts_now)
        accounts_now = time;
}

static void visit_running_threads(void (*visit)(int process, int thread))
{
    const struct targets *targets = recording->targets;
    struct reader processes = {0}, tasks = {0};

    if (targets->kind == TARGET_COMMAND)
        return;
    if (targets->kind == TARGET_TASKS) {
        for (unsigned i = 0; i < targets->task_count; i++)
            visit(targets->tasks[i].process, targets->tasks[i].thread);
        return;
    }
    reader_open(&processes, "/proc");
    for (int process; (process = reader_task(&processes));) {
        reader_open(&tasks, "/proc/%d/task", process);
        for (int thread; (thread = reader_task(&tasks));)
            visit(process, thread);
    }
}

void off_cpu_prepare(const struct counters *counters, struct rings *rings)
{
    const struct event_list *events = counters->events;
    const struct evsel *found = event_list_timer(events);

    recording = counters;
    merged = rings;
    event = events->count - 1;
    timer = found ? found->leader : EVENTS_MAX;
    if (found && !events->items[timer].reads_group)
        timer = (unsigned)(found - events->items);
    accounts_init(counters, event);
    visit_running_threads(kernel_stack_note);
    kernel_stack_look_up();
}

static struct watched_thread *add_thread(int process, int id, unsigned state)
{
    static bool told;
    struct watched_thread *thread = threads_find(id);

    if (thread) {
        accounts_close(thread, thread->since);
        threads_remove(thread);
    }
    thread = threads_add(id);
    if (thread) {
        thread->process = process;
        thread->born = thread->since = accounts_now;
        thread->state = (uint8_t)state;
        /* The desk follows any thread until it is told not to. */
        thread->desk_follows = true;
    } else if (!told) {
        /* It may never run, and have no sample to say so with. */
        accounts_leave_out(process, id);
        told = true;
    }
    return thread;
}

static void add_running_thread(int process, int id)
{
    struct watched_thread *thread = add_thread(process, id, THREAD_BLOCKED);

    if (thread)
        thread->is_unseen = true;
}

void off_cpu_start(void)
{
    if (!recording)
        return;
    visit_running_threads(add_running_thread);
    advance(read_clock());
    for (struct watched_thread *thread = threads; thread < threads_end(); thread++)
        thread->born = thread->since = accounts_now;
    has_started = true;
}

/* NULL for the idle task, for one that has ended, and when the table is full. */
static struct watched_thread *running_thread(const struct ring *ring, int process, int id)
{
    struct watched_thread *thread = id > 0 ? threads_find(id) : NULL;

    if (!thread && id > 0)
        thread = add_thread(process, id, THREAD_RUNNING);
    if (!thread || thread->state == THREAD_ENDED)
        return NULL;
    thread->cpu = (uint16_t)ring->cpu;
    for (unsigned i = 0; i < unconfirmed_count; i++) {
        if (unconfirmed[i] != thread)
            continue;
        if (thread->wait)
            sender_count_thinned(-1);
        sample_pool_drop(&thread->wait);
        unconfirmed[i] = NULL;
    }
    return thread;
}

/* The table had no room for it. */
static bool is_left_out(int id)
{
    return id > 0 && !threads_find(id);
}

/* The thread turns out to be running. Unless it has been since we came, a record was lost. */
static void find_running(struct watched_thread *thread)
{
    if (thread->state == THREAD_RUNNING)
        return;
    sample_pool_drop(&thread->wait);
    thread->is_followed = false;
    thread->state = thread->is_unseen ? THREAD_RUNNING : THREAD_UNKNOWN;
    accounts_enter(thread, THREAD_RUNNING, accounts_now);
}

static bool link_keeps_up(void)
{
    return sender_thinning_level() == 0 && sender_takes_samples();
}

static bool send_sample(const struct sample_start *sample, unsigned index, uint64_t period)
{
    if (!sender_sample(&sample->header, index, period, index != event))
        return false;
    metadata_note_sample(&sample->header, &recording->events->items[index].attr, sample->time);
    return true;
}

static void take_timer_sample(struct watched_thread *thread, const struct sample_start *sample,
                              uint64_t period)
{
    /* A PMU's interrupt can fall within a switch, so this says nothing against a wait. */
    if (misses_switches[thread->cpu]) {
        thread->is_followed = false;
        sample_pool_drop(&thread->wait);
        thread->state = THREAD_UNKNOWN;
    } else if (thread->is_unseen || thread->state == THREAD_UNKNOWN) {
        find_running(thread);
    }
    accounts_before_timer(thread);
    if (!send_sample(sample, timer, period))
        return;
    accounts_after_timer(thread);
    if (thread->state == THREAD_RUNNING && link_keeps_up())
        accounts_hand_over(thread);
}

static void take_switch_sample(struct watched_thread *thread, const struct sample_start *sample)
{
    find_running(thread);
    if (link_keeps_up())
        accounts_hand_over(thread);
    thread->is_followed = thread->is_followed && link_keeps_up() && send_sample(sample, event, 1);
    accounts_enter(thread, THREAD_BLOCKED, sample->time);
    thread->was_sampled = true;
    if (thread->is_followed)
        return;
    sender_count_thinned(1);
    accounts_hold(thread, sample);
}

bool off_cpu_take_sample(const struct ring *ring, const struct sample_start *sample, unsigned index,
                         uint64_t period)
{
    if (!has_started)
        return false;
    advance(sample->time);
    if (index != event && index != timer)
        return false;

    struct watched_thread *thread = running_thread(ring, (int)sample->process, (int)sample->thread);

    merged->switch_was_sampled |= index == event;
    if (thread && index == timer)
        take_timer_sample(thread, sample, period);
    else if (thread)
        take_switch_sample(thread, sample);
    else if (is_left_out((int)sample->thread))
        accounts_leave_out((int)sample->process, (int)sample->thread);
    return thread;
}

static void take_switch(struct watched_thread *thread, const struct perf_event_header *record,
                        uint64_t time)
{
    unsigned wait =
        record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED : THREAD_BLOCKED;

    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        if (thread->state == THREAD_RUNNING && thread->since < time) {
            thread->is_followed = false;
            thread->state = THREAD_UNKNOWN;
        }
        thread->is_followed = thread->is_followed && sender_record(record, NOT_A_SAMPLE);
        accounts_enter(thread, THREAD_RUNNING, time);
    } else if (thread->was_sampled) {
        thread->is_followed = thread->is_followed && sender_record(record, NOT_A_SAMPLE);
        thread->was_sampled = false;
        thread->state = (uint8_t)wait;
    } else {
        find_running(thread);
        thread->is_followed = false;
        accounts_enter(thread, wait, time);
    }
}

/* Records of switches are missing from `from` on. A thread that had been waiting for longer than
 * `quiet` probably still is, and of the others nothing is known. */
static void take_lost_switches(uint64_t from, uint64_t quiet)
{
    static bool told;

    if (!told)
        notice("the kernel dropped some records of context switches, so some wall time is "
               "unknown; a larger -m helps");
    told = true;
    for (struct watched_thread *thread = threads; thread < threads_end(); thread++) {
        bool waits = thread->state < THREAD_RUNNING;

        if (!thread->id || thread->state >= THREAD_UNKNOWN ||
            (waits && thread->since + quiet < from))
            continue;
        thread->is_followed = false;
        accounts_enter(thread, THREAD_UNKNOWN, from);
    }
}

static void release_stacks(int process)
{
    for (struct watched_thread *thread = threads; thread < threads_end(); thread++)
        if (thread->id && (process == ANY_TASK || thread->process == process))
            accounts_release_stacks(thread, process != ANY_TASK);
}

/* The thread that calls exec is the only one left of its process, and takes its id. */
static void take_exec(int process)
{
    struct watched_thread *thread;

    for (thread = threads; thread < threads_end(); thread++)
        if (thread->id && thread->process == process && thread->id != process)
            accounts_close(thread, accounts_now);
    thread = threads_find(process);
    if (!thread || thread->state == THREAD_ENDED)
        add_thread(process, process, THREAD_RUNNING);
}

static bool follows_children(void)
{
    return recording->targets->kind == TARGET_SYSTEM ||
           recording->events->items[event].attr.inherit;
}

static void take_task_record(const struct task_record *record)
{
    struct watched_thread *thread;

    if (record->header.type == PERF_RECORD_LOST) {
        missed_exits = true;
        release_stacks(ANY_TASK);
    } else if (record->header.type == PERF_RECORD_MMAP2) {
        /* A JIT compiler maps all the time, and its code is named by other means. */
        if (((const struct mapping_record *)record)->inode)
            release_stacks((int)record->process);
    } else if (record->header.type == PERF_RECORD_FORK && follows_children()) {
        thread = add_thread((int)record->process, (int)record->thread, THREAD_PREEMPTED);
        if (thread)
            thread->snapshot_tried = true;
    } else if (record->header.type == PERF_RECORD_EXIT) {
        if ((thread = threads_find((int)record->thread))) {
            if (thread->state != THREAD_ENDED)
                find_running(thread);
            accounts_close(thread, accounts_now);
        }
    } else if (record->header.type == PERF_RECORD_COMM &&
               record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        release_stacks((int)record->process);
        take_exec((int)record->process);
    }
}

bool off_cpu_take_record(const struct ring *ring, const struct perf_event_header *record)
{
    if (!has_started)
        return false;
    advance(ring->time);
    if (ring->kind == RING_TRACKING)
        take_task_record((const void *)record);
    if (ring->kind != RING_SWITCHES)
        return false;
    misses_switches[ring->cpu] = false;
    if (record->type == PERF_RECORD_LOST) {
        take_lost_switches(ring->last_time, accounts_now - ring->last_time);
        return true;
    }

    /* The trailer starts with the process and the thread. */
    const int32_t *task =
        (const void *)((const uint8_t *)record + record->size - merged->time_from_end - 8);
    struct watched_thread *thread = running_thread(ring, task[0], task[1]);

    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        merged->switch_was_sampled = false;
    if (thread)
        take_switch(thread, record, ring->time);
    /* The ring tells of its loss only when it has room, and other records come before that. */
    if (ring->was_full && ring->tail + record->size == ring->full_at) {
        misses_switches[ring->cpu] = true;
        take_lost_switches(ring->time, QUIET_WAIT);
    }
    return thread || is_left_out(task[1]) || !link_keeps_up();
}

/* A dump may begin with any segment of the flight recorder. */
static void restate_waits(void)
{
    static uint32_t segments;

    if (segments == flight_recorder.segments)
        return;
    segments = flight_recorder.segments;
    for (struct watched_thread *thread = threads; thread < threads_end(); thread++)
        if (thread->id && thread->state < THREAD_RUNNING)
            accounts_restate_wait(thread);
}

void off_cpu_before_drain(void)
{
    if (!has_started || has_finished)
        return;
    restate_waits();
    drained_until = read_clock() - WRITING_TIME;
}

static void take_snapshot(struct watched_thread *thread)
{
    char state = snapshot_state(thread);
    const struct sample_start *sample;

    thread->snapshot_tried = true;
    if (thread->is_unseen && state == 'Z') {
        accounts_close(thread, thread->since);
    } else if (state == 'R') {
        if (thread->is_unseen)
            thread->state = THREAD_PREEMPTED;
    } else if ((sample = snapshot_take(recording, event, thread, sample_pool_scratch())) &&
               accounts_hold(thread, sample)) {
        sender_count_thinned(1);
        unconfirmed[unconfirmed_count++] = thread;
    }
}

/* True if there is more to do at once. */
static bool sweep(void)
{
    unsigned sampled_threads = 0;

    for (struct watched_thread *thread = threads; thread < threads_end(); thread++) {
        uint64_t age = accounts_now > thread->since ? accounts_now - thread->since : 0;

        if (!thread->id || thread->is_followed || thread->was_sampled)
            continue;
        sampled_threads +=
            thread->state != THREAD_ENDED && !thread->snapshot_tried && !thread->is_unseen;
        if (thread->state == THREAD_ENDED) {
            accounts_close(thread, thread->since);
            if (thread->end_is_told && age > KEPT_AFTER_EXIT)
                threads_remove(thread);
        } else if (thread->wait) {
            if (age >= accounts_step())
                accounts_hand_over(thread);
        } else if (thread->state == THREAD_BLOCKED && !thread->snapshot_tried &&
                   (thread->is_unseen || age >= SNAPSHOT_AGE) && !sample_pool_is_half_full()) {
            take_snapshot(thread);
            if (unconfirmed_count == SNAPSHOTS_A_SWEEP)
                return true;
        }
    }
    accounts_set_sampled_threads(sampled_threads);
    return unconfirmed_count;
}

int off_cpu_after_drain(void)
{
    if (!has_started || has_finished)
        return INT_MAX;
    advance(drained_until);
    if (kernel.now() >= next_sweep) {
        unconfirmed_count = 0;
        if (sweep())
            return 0;
        next_sweep = kernel.now() + BETWEEN_SWEEPS_MS * MILLISECOND;
    }
    return BETWEEN_SWEEPS_MS;
}

bool off_cpu_finish(void)
{
    bool all_told = true;

    if (has_started && !has_finished)
        advance(drained_until + WRITING_TIME);
    has_finished = true;
    for (struct watched_thread *thread = threads; thread < threads_end(); thread++) {
        if (!thread->id)
            continue;
        if (!thread->end_is_told && !sender_takes_samples())
            return false;
        if (thread->is_unseen && thread->state == THREAD_PREEMPTED)
            thread->state = THREAD_UNKNOWN;
        if (thread->state != THREAD_ENDED && missed_exits && !snapshot_state(thread))
            accounts_close(thread, thread->since);
        accounts_close(thread, accounts_now);
        all_told &= thread->end_is_told;
    }
    return all_told;
}
