#include "target/sources/perf/counters.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "target/events/pmu.h"
#include "target/native_cpu.h"
#include "target/notice.h"
#include "target/sources/perf/open_fallback.h"

/* More samples at once could fill the link's buffer before the desk has answered. */
enum { WATERMARK_MAX = 128 * 1024 };

enum { BACKUP_RING_SIZE = 128 * 1024 };

enum { SPARE_DESCRIPTORS = 32, ATTACH_ATTEMPTS = 3, SIDE_RING_SIZE = 32768 };

/* Any period well below a tick makes a coarse timer fire at each one. */
enum { BELOW_A_TICK = 50000 };

static unsigned all_events(const struct counters *counters)
{
    return counters->events->count + counters->events->helper_count;
}

bool counters_is_paused(const struct counters *counters, const struct evsel *event)
{
    if (event->ring == RING_BACKUP)
        event = &counters->events->items[event->owner];
    return event->is_paused;
}

bool counters_are_per_cpu(const struct counters *counters)
{
    const struct targets *targets = counters->targets;
    bool per_cpu = counters->ring_sizes[RING_SAMPLES] || targets->kind == TARGET_SYSTEM ||
                   targets->options->cpus;

    for (unsigned i = 0; i < counters->events->count; i++)
        per_cpu |= counters->events->items[i].per_core;
    return per_cpu;
}

void counters_size_rings(struct counters *counters, uint32_t size)
{
    uint32_t side = size;

    /* Whoever needs a larger ring for samples has a busy system. */
    while (side > size / 16 && side > SIDE_RING_SIZE && side > (unsigned)getpagesize())
        side /= 2;
    counters->ring_sizes[RING_SAMPLES] = size;
    counters->ring_sizes[RING_TRACKING] = counters->ring_sizes[RING_SWITCHES] = side;
    /* Mappings of data are several times as many as those of code. */
    if (counters->targets->options->data_addresses)
        counters->ring_sizes[RING_TRACKING] *= 4;
    counters->ring_sizes[RING_BACKUP] =
        MIN(MAX(size / 4, side), BACKUP_RING_SIZE / counters_backup_divisor(counters));
}

static bool reserve_descriptors(const struct counters *counters)
{
    const struct targets *targets = counters->targets;
    unsigned cpus = counters_are_per_cpu(counters) ? targets->cpu_count : 1;
    unsigned needed = targets->task_count * cpus * all_events(counters);
    struct rlimit limit;

    if (needed > COUNTERS_MAX)
        return say("%u counters are more than %d; name fewer threads, CPUs or events, or use -a",
                   needed, COUNTERS_MAX);
    needed += SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed + SPARE_DESCRIPTORS)
        return true;
    if (limit.rlim_max < needed)
        limit.rlim_max = needed;
    /* The limit is on the descriptors' numbers, and we may have inherited some. */
    limit.rlim_cur = limit.rlim_max < 2 * needed ? limit.rlim_max : 2 * needed;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           say("%u threads on %u CPUs need %u descriptors, more than RLIMIT_NOFILE allows; "
               "raise it with: ulimit -n %u",
               targets->task_count, cpus, needed, needed);
}

/* A quarter of the ring leaves the most time to drain it. But each waking costs the workload, so
 * stack copies that would ask for over a hundred a second wait longer, up to half of the ring. */
static uint32_t choose_watermark(const struct perf_event_attr *attr, uint32_t ring_size)
{
    uint32_t usual = MIN(ring_size / 4, WATERMARK_MAX);
    uint32_t rate = attr->freq ? (uint32_t)attr->sample_freq : 0;

    return attr->sample_stack_user * (rate / 100) > usual ? 2 * usual : usual;
}

static int open_event(const struct counters *counters, const struct attempt *attempt, int group)
{
    const struct evsel *event = attempt->event;
    struct perf_event_attr attr = event->attr;

    /* A group starts and stops with its leader. */
    attr.disabled = group < 0;
    attr.enable_on_exec = group < 0 && counters->targets->kind == TARGET_COMMAND &&
                          !counters_is_paused(counters, event);
    attr.watermark = true;
    /* Once it is announced, an event also has the flags of its helpers. */
    if (event->ring == RING_SAMPLES)
        attr.mmap = attr.mmap_data = attr.mmap2 = attr.comm = attr.comm_exec = attr.task =
            attr.context_switch = 0;
    attr.wakeup_watermark = choose_watermark(&attr, counters->ring_sizes[event->ring]);
    /* Before Linux 3.9, a clock that is opened by its frequency gives every sample the period 1. */
    if (event_is_clock(event) && attr.sample_period) {
        attr.sample_period = event->tick ? BELOW_A_TICK : event_clock_period(event);
        attr.freq = false;
    }
    /* The sender cuts it off again, so the desk is told that there is none. */
    if (native_cpu.chain_pointer && counters->has_lean_stacks)
        attr.exclude_callchain_user = false;
    if (event->lacks_period)
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    if (rings_are_compact(&counters->rings, event->ring))
        attr.sample_type = COMPACT_FIELDS;
    for (unsigned i = 0; event_is_hardware(event) && event->per_core && i < core_pmus.count; i++) {
        struct perf_event_attr on_core = attr;
        int fd;

        if (!cpu_list_has(&core_pmus.items[i].cpus, (unsigned)attempt->cpu))
            continue;
        on_core.type = event->cores[i].type;
        on_core.config = event->cores[i].config;
        fd = kernel.open_event(&on_core, attempt->task, attempt->cpu, group);
        /* Older kernels don't let a generic event name its PMU, and choose by the CPU. */
        if (fd >= 0 || on_core.type != attr.type || on_core.config >> 32 == 0)
            return fd;
    }
    return kernel.open_event(&attr, attempt->task, attempt->cpu, group);
}

/* The first counter of each CPU and kind gets a ring, and the later ones write into it. */
static bool connect_ring(struct counters *counters, struct counter *counter)
{
    enum ring_kind kind = counters->events->items[counter->event].ring;
    struct rings *rings = &counters->rings;
    struct ring *ring = rings->items;

    while (ring < rings->items + rings->count && (ring->cpu != counter->cpu || ring->kind != kind))
        ring++;
    counter->ring = (uint16_t)(ring - rings->items);
    if (counter->ring == rings->count) {
        ring_init(ring, counter->cpu, kind);
        rings->count++;
    }
    if (counter->fd < 0)
        return true;
    if (ring->fd >= 0)
        return kernel.control(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
    return ring_map(ring, counter->fd, counters->ring_sizes[kind]);
}

/* `*group` is the descriptor of the last leader that was opened, or -1. */
static bool open_counter(struct counters *counters, struct counter *counter,
                         struct attempt *attempt, int *group)
{
    struct counts counts;

    attempt->event = &counters->events->items[counter->event];
    attempt->in_group = *group >= 0;
    attempt->for_ring = attempt->for_filter = false;
    counter->fd = open_event(counters, attempt, *group);
    if (counter->fd < 0)
        return false;
    if (*group < 0)
        *group = counter->fd;
    attempt->for_filter =
        HAS_ALL_EVENTS && attempt->event->filter &&
        kernel.control(counter->fd, PERF_EVENT_IOC_SET_FILTER, (long)attempt->event->filter) != 0;
    if (attempt->for_filter)
        return false;
    if (!counters->ring_sizes[RING_SAMPLES])
        return true;
    attempt->for_ring = true;
    if (!counters_read(counters, counter, &counts) || !connect_ring(counters, counter))
        return false;
    counter->kernel_id = counts.id;
    return true;
}

/* All events for one task on one CPU. The kernel opens a task's counters on a CPU that is offline,
 * but not the CPU's own. Those get their ids and the places of their rings, and wait. */
static bool open_events(struct counters *counters, struct attempt *attempt, bool is_online)
{
    int group = -1;

    for (unsigned i = 0; i < all_events(counters); i++) {
        const struct evsel *event = &counters->events->items[i];
        struct counter *counter = &counters->items[counters->count];

        if (event->leader == i)
            group = -1;
        if (event->unavailable || (event->confined && attempt->cpu != ANY_CPU &&
                                   !cpu_list_has(&event->cpus, (unsigned)attempt->cpu)))
            continue;
        *counter = (struct counter){.fd = -1, .cpu = (int16_t)attempt->cpu, .event = (uint8_t)i};
        if (!is_online && attempt->task == ANY_TASK) {
            counter->id = counters->count++ ? counter[-1].id + 1 : 1;
            if (counters->ring_sizes[RING_SAMPLES])
                connect_ring(counters, counter);
            continue;
        }

        bool opened = open_counter(counters, counter, attempt, &group);

        counters->count += counter->fd >= 0;
        counter->id = counter->kernel_id;
        if (!opened)
            return false;
    }
    return true;
}

/* A task may end at any moment, and a CPU be offline. */
static bool has_vanished(const struct attempt *attempt)
{
    struct cpu_list online;

    if (attempt->error == ESRCH)
        return true;
    cpu_list_online(&online);
    return attempt->cpu != ANY_CPU && !attempt->for_ring &&
           !cpu_list_has(&online, (unsigned)attempt->cpu);
}

static bool open_on_cpu(struct counters *counters, struct attempt *attempt, bool is_online)
{
    for (unsigned i = 0; i < counters->targets->task_count; i++) {
        attempt->task = counters->targets->tasks[i].thread;
        if (open_events(counters, attempt, is_online))
            continue;
        attempt->error = errno;
        if (!has_vanished(attempt))
            return false;
    }
    return true;
}

/* The CPUs that are online go first, so that the ids synthesized for the others follow the
 * kernel's. */
static bool open_all(struct counters *counters, struct attempt *attempt)
{
    struct cpu_list online;

    attempt->cpu = ANY_CPU;
    if (!counters_are_per_cpu(counters))
        return open_on_cpu(counters, attempt, true);
    cpu_list_online(&online);
    for (int is_online = true; is_online >= false; is_online--) {
        for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++) {
            attempt->cpu = (int)cpu;
            if (cpu_list_has(&counters->targets->cpus, cpu) &&
                cpu_list_has(&online, cpu) == is_online &&
                !open_on_cpu(counters, attempt, is_online))
                return false;
        }
    }
    return true;
}

static bool open_what_works(struct counters *counters)
{
    struct attempt attempt = {0};

    if (!reserve_descriptors(counters))
        return false;
    while (!open_all(counters, &attempt)) {
        counters_close(counters);
        if (!fallback_after_failure(counters, &attempt))
            return false;
    }
    if (counters->count == 0 && attempt.error == ESRCH)
        return say("task %d has already ended", attempt.task);
    return true;
}

bool counters_open(struct counters *counters)
{
    struct targets *targets = counters->targets;

    /* A thread that starts while we attach may or may not have inherited its parent's counters.
     * Opening more for it could count it twice, so we start over. */
    for (unsigned attempt = 1; open_what_works(counters); attempt++) {
        unsigned known = targets->task_count;

        if (!targets_refresh(targets))
            break;
        if (targets->task_count == known)
            return true;
        if (attempt == ATTACH_ATTEMPTS) {
            notice("threads kept starting while we attached, and a few of them may be missing");
            return true;
        }
        counters_close(counters);
    }
    return false;
}

void counters_close(struct counters *counters)
{
    while (counters->rings.count > 0)
        ring_unmap(&counters->rings.items[--counters->rings.count]);
    while (counters->count > 0)
        close(counters->items[--counters->count].fd);
    memset(counters->retired, 0, sizeof counters->retired);
}

static void follow_pause(const struct counters *counters, const struct counter *counter)
{
    bool is_paused = counters_is_paused(counters, &counters->events->items[counter->event]);

    kernel.control(counter->fd, is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void counters_follow_pauses(const struct counters *counters)
{
    for (unsigned i = 0; i < counters->count; i++)
        follow_pause(counters, &counters->items[i]);
}

static void retire(struct counters *counters, struct counter *counter)
{
    struct counts last;

    if (counters_read(counters, counter, &last))
        counts_add(&counters->retired[counter->event], &last);
    if (counters->rings.count)
        ring_unmap(&counters->rings.items[counter->ring]);
    close(counter->fd);
    counter->fd = -1;
}

bool counters_reopen(struct counters *counters, int cpu)
{
    struct counter *counter, *end = counters->items + counters->count;
    struct attempt attempt = {.task = ANY_TASK, .cpu = cpu};
    int group = -1;

    for (counter = counters->items; counter < end; counter++)
        if (counter->cpu == cpu)
            retire(counters, counter);
    for (counter = counters->items; counter < end; counter++) {
        if (counter->cpu != cpu)
            continue;
        if (counters->events->items[counter->event].leader == counter->event)
            group = -1;
        if (!open_counter(counters, counter, &attempt, &group))
            return false;
        counters->rings.items[counter->ring].has_new_ids = true;
    }
    /* The helpers come last, and no sample may come before its mappings. */
    while (counter-- > counters->items)
        if (counter->cpu == cpu)
            follow_pause(counters, counter);
    return true;
}

static void restore_id(const struct counters *counters, int cpu, uint8_t *field)
{
    for (unsigned i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->items[i];

        if (counter->cpu == cpu && memcmp(field, &counter->kernel_id, sizeof(uint64_t)) == 0) {
            memcpy(field, &counter->id, sizeof(uint64_t));
            return;
        }
    }
}

/* With :S the period is followed by the size of the group, perhaps two times, and for each member
 * its count, its id and perhaps its losses. */
static void restore_read_ids(const struct counters *counters, int cpu, uint64_t *read,
                             uint64_t format)
{
    uint64_t members = format & PERF_FORMAT_GROUP ? *read++ : 1;

    read += format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 3 : 1;
    for (; members; members--, read += format & PERF_FORMAT_LOST ? 3 : 2)
        restore_id(counters, cpu, (uint8_t *)read);
}

const struct perf_event_header *counters_restore_ids(const struct counters *counters,
                                                     const struct ring *ring,
                                                     const struct perf_event_header *record)
{
    const struct perf_event_attr *attr = &counters->events->items[0].attr;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    size_t id_at = is_sample ? counters->rings.id_at
                             : record->size - counters->rings.time_from_end + sizeof(uint64_t);

    if (!HAS_ALL_EVENTS || !ring->has_new_ids ||
        !(attr->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_READ)))
        return record;

    uint8_t *copy = ring_copy(record);

    if (attr->sample_type & PERF_SAMPLE_ID)
        restore_id(counters, ring->cpu, copy + id_at);
    if (is_sample) {
        const struct evsel *event =
            &counters->events->items[counters_event_of(counters, (void *)copy)];
        uint64_t *period = (void *)(copy + counters->rings.period_at);

        if (event->attr.sample_type & PERF_SAMPLE_READ && ring->kind == RING_SAMPLES)
            restore_read_ids(counters, ring->cpu, period + !event->lacks_period,
                             event->attr.read_format);
    }
    return (void *)copy;
}

static void control_closers(const struct counters *counters, bool of_closers, unsigned request)
{
    for (unsigned i = 0; i < counters->count; i++)
        if (event_closes(&counters->events->items[counters->items[i].event]) == of_closers)
            kernel.control(counters->items[i].fd, request, 0);
}

/* Frees and returns start first and stop last, so that nothing is seen to begin without its end. */
void counters_enable(const struct counters *counters, enum ring_kind kind)
{
    if (kind == RING_SAMPLES)
        control_closers(counters, true, PERF_EVENT_IOC_ENABLE);
    for (unsigned i = 0; i < counters->count && counters->targets->kind != TARGET_COMMAND; i++)
        if (counters->events->items[counters->items[i].event].ring == kind)
            follow_pause(counters, &counters->items[i]);
}

void counters_disable(const struct counters *counters)
{
    control_closers(counters, false, PERF_EVENT_IOC_DISABLE);
    control_closers(counters, true, PERF_EVENT_IOC_DISABLE);
}

bool counters_read(const struct counters *counters, const struct counter *counter,
                   struct counts *counts)
{
    uint64_t format = counters->events->items[counter->event].attr.read_format;
    uint64_t words[3 + 3 * EVENTS_MAX] = {0}, *word = words;

    if (counter->fd < 0 || kernel.read_counts(counter->fd, words, sizeof words) <= 0)
        return false;
    *counts = (struct counts){.value = *word++};
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) {
        counts->enabled = *word++;
        counts->running = *word++;
    }
    /* Only leaders are read as groups. A group starts with its size, and its leader comes first. */
    if (format & PERF_FORMAT_GROUP)
        counts->value = *word++;
    counts->id = *word++;
    counts->lost = format & PERF_FORMAT_LOST ? *word : 0;
    return true;
}

uint64_t counters_first_id(const struct counters *counters, unsigned event)
{
    for (unsigned i = 0; i < counters->count; i++)
        if (counters->items[i].event == event)
            return counters->items[i].id;
    return 0;
}

unsigned counters_event_of_id(const struct counters *counters, uint64_t id)
{
    unsigned low = 0, high = counters->count;

    if (!HAS_ALL_EVENTS || counters->events->count == 1)
        return 0;
    while (high - low > 1) {
        unsigned middle = (low + high) / 2;

        if (counters->items[middle].id <= id)
            low = middle;
        else
            high = middle;
    }
    return counters->items[low].event;
}

unsigned counters_event_of(const struct counters *counters, const struct sample_start *sample)
{
    const uint64_t *id = (const void *)((const uint8_t *)sample + counters->rings.id_at);

    return counters->events->count == 1 ? 0 : counters_event_of_id(counters, *id);
}

void counters_watch(struct counters *counters, struct pollfd *fds)
{
    for (unsigned i = 0; i < counters->rings.count; i++) {
        unsigned *watched = &counters->rings.items[i].watched;

        if (fds[i].revents & (POLLHUP | POLLERR))
            ++*watched;
        while (*watched < counters->count && counters->items[*watched].ring != i)
            ++*watched;
        fds[i] = (struct pollfd){.fd = -1, .events = POLLIN};
        if (*watched < counters->count)
            fds[i].fd = counters->items[*watched].fd;
    }
}
