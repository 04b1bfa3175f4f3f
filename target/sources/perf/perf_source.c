#include "target/sources/perf/perf_source.h"

#include <sys/param.h>

#include "target/events/uprobes.h"
#include "target/link/sender.h"
#include "target/metadata/metadata.h"
#include "target/metadata/synthesize.h"
#include "target/metadata/tracking.h"
#include "target/notice.h"
#include "target/sources/perf/cpu_share.h"
#include "target/sources/perf/kernel_code.h"
#include "target/sources/perf/losses.h"
#include "target/sources/perf/off_cpu/off_cpu.h"
#include "target/sources/perf/perf_session.h"
#include "target/sources/perf/sampling.h"
#include "target/sources/perf/sched/sched.h"
#include "target/sources/perf/stack_pages.h"
#include "target/sources/perf/task_rings.h"

static struct counters *const counters = &perf_session.counters;
static struct rings *const rings = &perf_session.counters.rings;
/* Our entries of the last poll: one for CPUs that come online, and one for each ring. */
static struct pollfd *hotplug_fd, *ring_fds;
static bool lacks_thread_counts;

static void close_events(void)
{
    kernel_code_close();
    counters_close(counters);
    uprobes_remove();
}

static enum source_status open_events(void)
{
    if (session.settings.sampler == SAMPLER_PTRACE)
        return SOURCE_NOT_WANTED;
    perf_session_init();
    if (!sampling_open(counters, &session.options, &session.settings)) {
        close_events();
        return SOURCE_FAILED;
    }
    rings->at_gap = task_rings_note_gap;
    lacks_thread_counts = session.options.thread_counts;
    sender_show_short_copies(stack_pages_fill);
    return SOURCE_OPEN;
}

/* The desk is shown the events proper, and a helper's records are filed under one of them. */
static void announce_event(unsigned index)
{
    struct event_list *events = &session.events;
    struct evsel *event = &events->items[index];

    for (unsigned i = events->count; i < events->count + events->helper_count; i++) {
        const struct perf_event_attr *helper = &events->items[i].attr;

        if (events->items[i].owner != index)
            continue;
        event->attr.mmap |= helper->mmap;
        event->attr.mmap_data |= helper->mmap_data;
        event->attr.mmap2 |= helper->mmap2;
        event->attr.comm |= helper->comm;
        event->attr.comm_exec |= helper->comm_exec;
        event->attr.task |= helper->task;
        event->attr.context_switch |=
            helper->context_switch && (session.options.off_cpu || session.options.sched);
    }
    sender_event(event->name, &event->attr, event->leader,
                 session.settings.call_graph == CALL_GRAPH_LEAN && event->attr.sample_stack_user);
    /* With one event, a helper's records carry no id. */
    for (const struct counter *counter = counters->items;
         counter < counters->items + counters->count; counter++)
        if (counter->event == index ||
            (events->count > 1 && events->items[counter->event].owner == index))
            sender_event_id(index, counter->id);
}

static void announce(void)
{
    for (unsigned i = 0; i < session.events.count; i++)
        announce_event(i);
}

static void track(void)
{
    losses_init(counters);
    if (session.options.off_cpu)
        off_cpu_prepare(counters, rings);
    if (session.options.sched)
        sched_prepare(counters);
    counters_enable(counters, RING_TRACKING);
    kernel_code_watch(counters);
}

static void start(void)
{
    off_cpu_start();
    cpu_share_start(counters);
    perf_session_start();
}

static void take_sample(const struct ring *ring, const struct perf_event_header *record)
{
    const struct sample_start *sample = (const void *)record;
    uint64_t period = 0;

    if (ring->kind == RING_BACKUP && !(sample = losses_take_backup(ring, record, &period)))
        return;

    unsigned index = counters_event_of(counters, sample);
    const struct evsel *event = &session.events.items[index];

    metadata_before_sample(sample->process);
    if (session.options.sched && sched_take_sample(ring, sample, index))
        return;
    if (HAS_ALL_EVENTS && event->lacks_period)
        sample =
            (const void *)ring_insert_field(record, rings->period_at, event->attr.sample_period);
    if (!period)
        period = losses_weigh(ring, index, sample);
    if (!cpu_share_takes(index, &period) || off_cpu_take_sample(ring, sample, index, period) ||
        !sender_sample(&sample->header, index, period,
                       !event->kmem && !event->pair && !event->sched))
        return;
    metadata_note_sample(&sample->header, &event->attr, ring->time);
    if (HAS_ALL_EVENTS && event->call_site.size)
        metadata_note_call_site(&sample->header, event);
}

static void take_record(const struct ring *ring, const struct perf_event_header *record)
{
    record = rings_are_compact(rings, ring->kind) ? sched_expand(ring, record)
                                                  : counters_restore_ids(counters, ring, record);
    synthesize_after(ring->time);
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(ring, record);
        return;
    }
    if (session.options.sched && sched_take_record(ring, record))
        return;
    if (ring->kind == RING_SWITCHES) {
        losses_note_switch(ring);
        if (!session.options.off_cpu)
            return;
    }
    if (ring->kind == RING_BACKUP || off_cpu_take_record(ring, record) ||
        (ring->kind == RING_SAMPLES && !losses_take_record(ring, record)))
        return;
    if (ring->kind == RING_TRACKING) {
        task_rings_take(ring, record);
        return;
    }
    if (record->type == PERF_RECORD_READ)
        lacks_thread_counts = false;
    sender_record(record, NOT_A_SAMPLE);
}

static uint64_t next_time(void)
{
    return rings_next_time(rings);
}

static void drain(uint64_t until)
{
    if (until == END_OF_TIME)
        off_cpu_before_drain();
    rings_drain(rings, until, take_record);
}

static void follow_pauses(void)
{
    losses_note_pause();
    counters_follow_pauses(counters);
}

static int service(void)
{
    int for_losses = losses_settle(), for_waits = off_cpu_after_drain();

    sched_after_drain();
    cpu_share_check();
    /* Until now, tasks could map files on a new CPU unseen. */
    if (hotplug_follow(&perf_session.hotplug, hotplug_fd && hotplug_fd->revents))
        tracking_lose();

    int for_hotplug = session_timeout_ms(hotplug_next_check(&perf_session.hotplug));

    return MIN(MIN(for_losses, for_waits), for_hotplug);
}

static unsigned watch(struct pollfd *fds)
{
    hotplug_fd = fds;
    ring_fds = fds + 1;
    *hotplug_fd = hotplug_poll(&perf_session.hotplug);
    counters_watch(counters, ring_fds);
    return 1 + rings->count;
}

/* A new mapping's file has to be found soon, and a counter that has hung up must be replaced. */
static bool needs_only_drain(void)
{
    for (unsigned i = 0; i < rings->count; i++) {
        short harmless = rings->items[i].kind == RING_TRACKING ? 0 : POLLIN;

        if (ring_fds[i].revents & ~harmless)
            return false;
    }
    return !hotplug_fd->revents;
}

static bool is_half_full(void)
{
    return rings_are_half_full(rings);
}

static bool has_task_records(void)
{
    return task_rings_have_records(rings);
}

static bool may_change(uint32_t process)
{
    return task_rings_may_change(rings, process);
}

static bool is_mapped_again(const struct mapping_record *mapping)
{
    return task_rings_map_again(rings, mapping);
}

static bool finish(void)
{
    if (HAS_ALL_OPTIONS && lacks_thread_counts)
        notice("-s: the kernel sent no READ records, so there are no counts per thread; it sends "
               "them, if at all, for threads and children that start and end during the recording");
    lacks_thread_counts = false;
    return off_cpu_finish();
}

const struct source perf_source = {
    .open = open_events,
    .announce = announce,
    .track = track,
    .start = start,
    .follow_pauses = follow_pauses,
    .next_time = next_time,
    .drain = drain,
    .service = service,
    .watch = watch,
    .needs_only_drain = needs_only_drain,
    .is_half_full = is_half_full,
    .has_task_records = has_task_records,
    .may_change = may_change,
    .is_mapped_again = is_mapped_again,
    .count_lost = losses_count_all,
    .stop = perf_session_stop,
    .finish = finish,
    .close = close_events,
};
