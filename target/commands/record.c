/* ptarget record: from the kernel's rings to the sender. */
#include <string.h>
#include <sys/param.h>

#include "shared/stream/stream.h"
#include "target/commands/command.h"
#include "target/commands/session.h"
#include "target/link/sender.h"
#include "target/link/transport.h"
#include "target/metadata/kernel_symbols.h"
#include "target/metadata/metadata.h"
#include "target/metadata/synthesize.h"
#include "target/metadata/tracking.h"
#include "target/notice.h"
#include "target/priority.h"
#include "target/signals.h"
#include "target/sources/perf/losses.h"
#include "target/sources/perf/off_cpu/off_cpu.h"
#include "target/sources/perf/sampling.h"
#include "target/sources/perf/stack_pages.h"

enum {
    /* With -r, slow work rests this long between its slices, to leave the CPU to others. */
    REST_MS = 8,
    /* The sender's descriptors are followed by one for CPUs that come online, and the rings'. */
    HOTPLUG_FD = SENDER_POLL_FDS,
    FIRST_RING_FD,
    COMMAND_LINE_WORDS = 128,
    /* After a gap, samples wait in their rings for at most this many slices. */
    CATCH_UP_SLICES = 50,
    DRAIN_ONLY_MS = 50,
};

/* How long facts wait for room on a link whose desk has left or has asked us to stop. */
#define PARTING_TIMEOUT (5 * SECOND)

static bool saw_thread_counts;
static struct pollfd fds[FIRST_RING_FD + CPUS_MAX * RING_KINDS];

static void take_sample(const struct ring *ring, const struct perf_event_header *record)
{
    const struct sample_start *sample = (const void *)record;
    uint64_t period = 0;

    if (ring->kind == RING_BACKUP && !(sample = losses_take_backup(ring, record, &period)))
        return;

    unsigned index = counters_event_of(&session.counters, sample);
    const struct evsel *event = &session.events.items[index];

    metadata_before_sample();
    /* The id and the CPU lie between the time and the period, just as they end a trailer. */
    if (event->lacks_period)
        sample = (const void *)ring_insert_field(
            record, offsetof(struct sample_start, time) + session.counters.rings.time_from_end,
            event->attr.sample_period);
    if (!period)
        period = losses_weigh(ring, index, sample);
    if (!off_cpu_take_sample(ring, sample, index, period) &&
        sender_sample(&sample->header, index, period, true))
        metadata_note_sample(&sample->header, &event->attr, ring->time);
}

static void take_record(const struct ring *ring, const struct perf_event_header *record)
{
    record = counters_restore_ids(&session.counters, ring, record);
    synthesize_after(ring->time);
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(ring, record);
        return;
    }
    if (ring->kind == RING_SWITCHES) {
        losses_note_switch(ring);
        if (!session.options.off_cpu)
            return;
    }
    if (ring->kind == RING_BACKUP || off_cpu_take_record(ring, record) ||
        (ring->kind == RING_SAMPLES && !losses_take_record(ring, record)))
        return;
    if (ring->kind == RING_TRACKING) {
        tracking_take(ring, record);
        return;
    }
    saw_thread_counts |= record->type == PERF_RECORD_READ;
    sender_record(record, NOT_A_SAMPLE);
}

/* Returns how many milliseconds may pass until the next. */
static int drain(void)
{
    off_cpu_before_drain();
    rings_drain(&session.counters.rings, take_record);

    int for_losses = losses_settle(), for_waits = off_cpu_after_drain();

    return MIN(for_losses, for_waits);
}

static void drain_in_passing(void)
{
    rings_drain(&session.counters.rings, take_record);
}

/* The mappings go ahead of further samples, for as long as the rings can hold those. The flight
 * recorder keeps the other facts by itself. */
static void catch_up(void)
{
    metadata_resend(!session.options.overwrite);
    for (unsigned i = 0; i < CATCH_UP_SLICES; i++)
        if (metadata_slice(METADATA_LAYOUT) != METADATA_HAS_MORE ||
            rings_are_half_full(&session.counters.rings))
            break;
}

static bool only_samples_call(const struct rings *rings)
{
    for (int i = -FIRST_RING_FD; i < (int)rings->count; i++)
        if (fds[FIRST_RING_FD + i].revents &
            ~(i >= 0 && rings->items[i].kind != RING_TRACKING ? POLLIN : 0))
            return false;
    return true;
}

/* Stack copies fill a ring within milliseconds, and the rest of a turn is a dozen system calls. So
 * for a while it only drains the rings and sleeps on. */
static void sleep_and_drain(int milliseconds)
{
    struct rings *rings = &session.counters.rings;
    int most = milliseconds < DRAIN_ONLY_MS ? milliseconds : DRAIN_ONLY_MS, slept = 0;
    uint64_t start = kernel.now();

    fds[HOTPLUG_FD] = hotplug_poll(&session.hotplug);
    counters_watch(&session.counters, fds + FIRST_RING_FD);
    while (signals_poll(fds, FIRST_RING_FD + rings->count, milliseconds - slept) &&
           only_samples_call(rings) && (slept = (int)((kernel.now() - start) / MILLISECOND)) < most)
        rings_drain(rings, take_record);
}

/* One round: drain the rings, describe a little, and sleep unless there is more to describe. With
 * a `need` that is being waited for, it doesn't sleep once that is met either. */
static enum metadata_state turn(enum metadata_need need)
{
    enum metadata_state state;
    int drain_timeout_ms = drain(), timeout_ms, link_timeout_ms;

    /* Until now, tasks could map files on a new CPU unseen. */
    if (hotplug_follow(&session.hotplug, fds[HOTPLUG_FD].revents))
        tracking_lose();
    if (sender_take_gap() && need != METADATA_EVERYTHING)
        catch_up();
    state = metadata_slice(need);
    timeout_ms = session_timeout_ms(UINT64_MAX);
    timeout_ms = MIN(timeout_ms, drain_timeout_ms);
    link_timeout_ms = sender_poll(fds);
    if (state == METADATA_HAS_MORE || (state == METADATA_DONE && need != METADATA_WHEN_DUE))
        timeout_ms = session.settings.priority && need == METADATA_WHEN_DUE ? REST_MS : 0;
    else if (link_timeout_ms >= 0 && link_timeout_ms < timeout_ms)
        timeout_ms = link_timeout_ms;
    sleep_and_drain(timeout_ms);
    sender_service();
    return state;
}

/* Gives up at the next Ctrl-C. */
static void send_metadata_fully(enum metadata_need need)
{
    int interrupts = signals_interrupts;
    uint64_t had_room = kernel.now();
    enum metadata_state state;

    while ((state = turn(need)) != METADATA_DONE && signals_interrupts == interrupts) {
        if (state == METADATA_HAS_MORE || !sender_should_stop())
            had_room = kernel.now();
        else if (kernel.now() - had_room > PARTING_TIMEOUT)
            break;
    }
}

/* Gives up at the next Ctrl-C, or with the link. */
static void finish_threads(void)
{
    int interrupts = signals_interrupts;

    while (!off_cpu_finish() && !transport.gone && signals_interrupts == interrupts) {
        sender_take_gap();
        turn(METADATA_WHEN_DUE);
    }
}

static void tell_both_ends(const char *text)
{
    say("%s", text);
    sender_notice(text);
}

/* The desk is shown the events proper, and a helper's records are filed under one of them. */
static void announce_event(unsigned index)
{
    struct event_list *events = &session.events;
    struct evsel *event = &events->items[index];
    const struct counters *counters = &session.counters;

    for (unsigned i = events->count; i < events->count + events->helper_count; i++) {
        const struct perf_event_attr *helper = &events->items[i].attr;

        if (events->items[i].owner != index)
            continue;
        event->attr.mmap |= helper->mmap;
        event->attr.mmap2 |= helper->mmap2;
        event->attr.comm |= helper->comm;
        event->attr.comm_exec |= helper->comm_exec;
        event->attr.task |= helper->task;
        event->attr.context_switch |= helper->context_switch && session.options.off_cpu;
    }
    sender_event(event->name, &event->attr, event->leader,
                 session.settings.call_graph == CALL_GRAPH_LEAN);
    /* With one event, a helper's records carry no id. */
    for (const struct counter *counter = counters->items;
         counter < counters->items + counters->count; counter++)
        if (counter->event == index ||
            (events->count > 1 && events->items[counter->event].owner == index))
            sender_event_id(index, counter->id);
}

static void announce(char **command_line)
{
    unsigned online = session.targets.online_count;
    struct cpu_list present;

    cpu_list_present(&present);
    sender_system(command_line, online, cpu_list_count(&present));
    for (unsigned i = 0; i < session.events.count; i++)
        announce_event(i);
    sender_start();
    notice_deliver_to(tell_both_ends);
}

static void drain_and_count_lost(void)
{
    drain();
    losses_count_all();
    sender_flush_weights();
}

static void run(void)
{
    int dumps = signals_dumps;
    bool dump_due = false;

    losses_init(&session.counters);
    if (session.options.off_cpu)
        off_cpu_prepare(&session.counters, &session.counters.rings);
    /* What changes while we describe the running tasks must not slip through. */
    counters_enable(&session.counters, RING_TRACKING);
    metadata_begin(&session.counters, drain_in_passing);
    if (sender_writes_file())
        kernel_symbols_defer();
    send_metadata_fully(METADATA_LAYOUT);
    if (signals_interrupts || sender_should_stop())
        return;
    priority_raise(session.settings.priority);
    off_cpu_start();
    session_start((sender_owns_stdout() ? WORKLOAD_NO_STDOUT | WORKLOAD_NO_STDIN : 0) |
                  (sender_owns_stdin() ? WORKLOAD_NO_STDIN : 0));
    while (!session_is_over() && !sender_should_stop()) {
        /* A dump waits for the names of the kernel's functions in it. */
        if (turn(METADATA_WHEN_DUE) != METADATA_HAS_MORE && dump_due) {
            drain_and_count_lost();
            sender_dump();
            dump_due = false;
        }
        if (session.options.overwrite && dumps != signals_dumps) {
            dumps = signals_dumps;
            dump_due = true;
            rings_drain(&session.counters.rings, take_record);
            kernel_symbols_hurry();
        }
    }
}

/* The command's last output goes ahead of the stream's end, after which the desk hears no more. */
static int finish_workload(void)
{
    int status = workload_finish(&session.workload, transport.gone || transport.flags & ACK_HANGUP);
    int interrupts = signals_interrupts;

    while (workload_output_is_pending(&session.workload) && !transport.gone &&
           signals_interrupts == interrupts)
        transport_service();
    if (!transport.gone)
        return status;
    /* A desk that wakes may still find all of the stream in its buffers. */
    sender_notice("the link failed, so the recording ended early");
    return status ?: EXIT_FAILED;
}

/* As the recording shows it: before parsing reorders it, and without the token. */
static void keep_command_line(char **arguments, char **kept)
{
    char **end = kept + COMMAND_LINE_WORDS - 1;

    for (*kept++ = "ptarget"; *arguments && kept < end; arguments++) {
        if (strcmp(*arguments, "--token") == 0 && arguments[1])
            arguments++;
        else if (strncmp(*arguments, "--token=", 8) != 0)
            *kept++ = *arguments;
    }
    *kept = NULL;
}

int record_main(char **arguments)
{
    struct record_options *options = &session.options;
    const struct option_group groups[] = {{record_target_specs, options},
                                          {record_sampling_specs, options},
                                          {record_output_specs, options},
                                          {0}};
    struct sender_options link = {.interrupts = &signals_interrupts,
                                  .short_copy = stack_pages_fill};
    char *command_line[COMMAND_LINE_WORDS];
    int status;

    keep_command_line(arguments, command_line);
    status = session_prepare(command_parse(arguments, groups, "[OPTIONS] [-- COMMAND...]"));
    if (status != 0)
        return status;
    if (!priority_is_allowed(session.settings.priority) ||
        !sampling_open(&session.counters, options, &session.settings))
        return EXIT_FAILED;
    link.link = options->output ?: "ptarget.cap";
    link.token = options->token;
    link.timeout_seconds = options->link_timeout;
    link.stacks = session.settings.call_graph >= CALL_GRAPH_DWARF;
    link.overwrite = options->overwrite;
    if (!sender_open(&link))
        return EXIT_FAILED;
    announce(command_line);

    run();
    counters_disable(&session.counters);
    session.hotplug.counters = NULL;
    priority_leave_real_time(session.settings.priority);
    drain_and_count_lost();
    off_cpu_finish();
    status = finish_workload();
    if (options->thread_counts && !saw_thread_counts)
        notice("-s: the kernel sent no READ records, so there are no counts per thread; it sends "
               "them, if at all, for threads and children that start and end during the recording");
    send_metadata_fully(METADATA_EVERYTHING);
    finish_threads();
    if (!sender_finish(status) && status == 0)
        status = EXIT_FAILED;
    counters_close(&session.counters);
    return workload_leave(&session.workload, status);
}
