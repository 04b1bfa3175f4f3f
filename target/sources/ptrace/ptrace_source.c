#include "target/sources/ptrace/ptrace_source.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "target/link/sender.h"
#include "target/metadata/metadata.h"
#include "target/metadata/synthesize.h"
#include "target/metadata/tracking.h"
#include "target/notice.h"
#include "target/sources/ptrace/output.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/ptrace/tracer.h"

enum {
    /* A stop costs twice as much as an interrupt. The rate is a prime, to keep step with no loop.
     */
    DEFAULT_FREQUENCY = 499,
    FREQUENCY_MAX = 4000,
    QUEUE_SIZE = 64 << 10,
    QUEUE_SIZE_FOR_STACKS = 256 << 10,
    QUEUE_SIZE_MAX = 1 << 30,
    BETWEEN_DRAINS_MS = 100,
    SLOWDOWN_MAX = 7,
};

#define WHO_MAY_TRACE "run as root, or as its user with kernel.yama.ptrace_scope at 0"

static const char *const problem_texts[TRACER_PROBLEMS] = {
    [PROBLEM_REFUSED] = "a process can't be traced, so where its time goes is unknown; detach any "
                        "debugger, and " WHO_MAY_TRACE,
    [PROBLEM_TOO_WIDE] =
        "a process is 64-bit, so where its time goes is unknown; use the 64-bit ptarget",
    [PROBLEM_TOO_MANY] = "there are too many threads, and some are left out; use -p",
};

static struct evsel *const events = session.events.items;
static unsigned event_count;
static uint32_t period_us;
static int tracer_id; /* 0 while there is none. */
static uint64_t next_start;

const char *ptrace_source_refusal(void)
{
    static char text[256];
    const struct record_options *options = &session.options;
    const struct targets *targets = &session.targets;
    bool has_tasks = targets->kind == TARGET_TASKS && targets->task_count;
    unsigned count = session.events.count;

    if (!REGISTERS_ARE_KNOWN)
        return "ptarget doesn't know this CPU's registers";
    if (count > 1 || (count && (!event_is_clock(events) || events->reads_group)))
        return "it samples CPU time and nothing else; leave out -e";
    if (options->thread_counts || options->kmem || options->sched || options->data_addresses ||
        options->weights || options->interrupt_registers)
        return "-s, -d, -W, -I, --sched and --kmem need perf events";
    if (options->lock || options->probes.count || options->filters.count)
        return "it has no tracepoints";
    if (!tracer_may_stop(getpid()))
        return errno == EPERM || errno == ENOSYS ? "ptrace is forbidden here"
                                                 : "it needs Linux 3.4";
    if (has_tasks && !tracer_may_stop(targets->tasks[0].thread))
        return say_into(text, sizeof text,
                        "task %d can't be traced; detach any debugger, and " WHO_MAY_TRACE,
                        targets->tasks[0].thread);
    return NULL;
}

/* In nanoseconds. Timers that fire only at the kernel's tick allow no shorter one. */
static uint64_t choose_period(void)
{
    const struct record_settings *settings = &session.settings;
    uint64_t period = SECOND / (settings->frequency ?: DEFAULT_FREQUENCY), least;
    struct timespec step = {0};

    if (events->attr.sample_period)
        period = event_clock_period(events);
    else if (settings->period)
        period = settings->period;
    clock_getres(CLOCK_MONOTONIC, &step);
    least = MAX((uint32_t)step.tv_nsec, SECOND / FREQUENCY_MAX);
    if (period < least && period > 0 && (settings->frequency || settings->period))
        notice("sampling at %u Hz, the most that ptrace can here", (unsigned)(SECOND / least));
    return MIN(MAX(period, least), SECOND);
}

static void configure(struct evsel *event)
{
    const struct record_options *options = &session.options;
    struct perf_event_attr *attr = &event->attr;

    event->lacks_kernel_addresses = true;
    event->is_paused = session.settings.delay_ms;
    attr->size = sizeof *attr;
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    if (event_count > 1)
        attr->sample_type |= PERF_SAMPLE_ID;
    if (options->sample_cpu || options->all_cpus || options->cpus)
        attr->sample_type |= PERF_SAMPLE_CPU;
    attr->read_format = PERF_FORMAT_ID;
    attr->sample_id_all = attr->use_clockid = true;
    attr->clockid = session.settings.clock;
    attr->inherit = targets_inherit(&session.targets);
    if (session.settings.call_graph == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = registers_mask();
    attr->sample_stack_user = session.settings.stack_bytes;
    attr->exclude_callchain_user = true;
}

static bool create_queue(void)
{
    const struct record_settings *settings = &session.settings;
    uint64_t wanted = settings->ring_bytes + settings->ring_pages * (unsigned)getpagesize();
    uint32_t size = QUEUE_SIZE / 4, largest = output_largest_record();

    if (!wanted)
        wanted = settings->call_graph ? QUEUE_SIZE_FOR_STACKS : QUEUE_SIZE;
    while ((size < wanted || size < 3 * largest) && size < QUEUE_SIZE_MAX)
        size *= 2;
    return queue_create(size, largest) || say("no memory for the samples: %m; try a smaller -m");
}

static enum source_status open_events(void)
{
    struct record_settings *settings = &session.settings;

    if (settings->sampler != SAMPLER_PTRACE)
        return SOURCE_NOT_WANTED;
    if (settings->call_graph == CALL_GRAPH_FP) {
        notice("the kernel walks no frame pointers for ptrace, so stacks are lean");
        settings->call_graph = CALL_GRAPH_LEAN;
    }
    if (settings->clock == CLOCK_OF_PERF)
        settings->clock = CLOCK_MONOTONIC;
    session.workload.is_traced = true;
    if (session.events.count == 0)
        event_list_parse(&session.events, "cpu-clock");
    if (session.options.off_cpu)
        event_list_parse(&session.events, "cs/period=1,name=off-cpu/");
    event_count = session.events.count;
    for (unsigned i = 0; i < event_count; i++)
        configure(&events[i]);
    period_us = (uint32_t)choose_period() / 1000;
    events->attr.freq = events->attr.mmap = events->attr.mmap2 = true;
    events->attr.comm = events->attr.comm_exec = events->attr.task = true;
    events->attr.sample_freq = 1000000 / period_us;
    return create_queue() ? SOURCE_OPEN : SOURCE_FAILED;
}

static void announce(void)
{
    for (unsigned i = 0; i < event_count; i++) {
        sender_event(events[i].name, &events[i].attr, i,
                     session.settings.call_graph == CALL_GRAPH_LEAN);
        sender_event_id(i, i + 1);
    }
}

static void start(void)
{
    next_start = kernel.now() + SECOND;
    tracer_id = tracer_start(period_us);
    if (tracer_id < 0) {
        notice("cannot start the tracer: %m");
        tracer_id = 0;
    }
}

static uint64_t time_of(const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return ((const struct sample_start *)record)->time;
    return ((const uint64_t *)record)[(record->size - record_time_from_end(&events->attr)) / 8];
}

/* Accounts rely on the sample before them, so with those nothing may be dropped or thinned. The
 * records wait, and the tracer slows down. */
static const struct perf_event_header *next_record(void)
{
    return session.options.off_cpu && !sender_takes_samples() ? NULL : queue_peek();
}

static uint64_t next_time(void)
{
    const struct perf_event_header *record = next_record();

    return record ? time_of(record) : END_OF_TIME;
}

static void take_record(const struct perf_event_header *record, uint64_t time)
{
    synthesize_after(time);
    if (record->type == PERF_RECORD_SAMPLE) {
        const struct sample_start *sample = (const void *)record;
        unsigned index = event_count > 1 && sample->id == TRACER_WAITS + 1;

        if (events->is_paused)
            return;
        metadata_before_sample(sample->process);
        if (sender_sample(record, index, 0, !session.options.off_cpu))
            metadata_note_sample(record, &events[index].attr, time);
    } else if (record->type == PERF_RECORD_SWITCH) {
        sender_record(record, NOT_A_SAMPLE);
    } else {
        tracking_take(record, time);
    }
}

static void drain(uint64_t until)
{
    const struct perf_event_header *record;
    uint64_t time;

    /* What the tracer adds meanwhile may wait for the next drain. */
    for (uint32_t end = queue->head;
         queue->tail != end && (record = next_record()) && (time = time_of(record)) <= until;) {
        take_record(record, time);
        queue_drop(record);
    }
}

static void count_lost(void)
{
    static struct lost_count lost;

    sender_count_lost(&lost, queue->lost_samples, true);
}

static int service(void)
{
    static bool told[TRACER_PROBLEMS];

    if (session.options.off_cpu)
        queue->slowdown = (uint8_t)MIN(sender_thinning_level(), SLOWDOWN_MAX);
    for (unsigned i = 0; i < TRACER_PROBLEMS; i++) {
        if (queue->has_met[i] && !told[i]) {
            notice("%s", problem_texts[i]);
            told[i] = true;
        }
    }
    count_lost();
    if (tracer_id && waitpid(tracer_id, NULL, WNOHANG) != 0) {
        tracer_id = 0;
        if (!queue->is_complete)
            notice("the tracer was killed, so a moment of the recording is missing");
    }
    if (!tracer_id && next_start && !queue->should_stop && kernel.now() >= next_start)
        start();
    return BETWEEN_DRAINS_MS;
}

static unsigned watch(struct pollfd *fds)
{
    (void)fds;
    return 0;
}

static bool has_task_records(void)
{
    return queue->after_last_task_record - queue->tail - 1 < queue->head - queue->tail;
}

static bool may_change(uint32_t process)
{
    (void)process;
    return has_task_records();
}

static void stop(void)
{
    queue->should_stop = true;
    if (tracer_id)
        kill(tracer_id, SIGCHLD);
}

static bool finish(void)
{
    return (queue->is_complete || !tracer_id) && !queue_peek();
}

static void follow_pauses(void)
{
    queue->pauses++;
}

const struct source ptrace_source = {
    .open = open_events,
    .announce = announce,
    .start = start,
    .follow_pauses = follow_pauses,
    .next_time = next_time,
    .drain = drain,
    .service = service,
    .watch = watch,
    .is_half_full = queue_is_half_full,
    .has_task_records = has_task_records,
    .may_change = may_change,
    .count_lost = count_lost,
    .stop = stop,
    .finish = finish,
};
