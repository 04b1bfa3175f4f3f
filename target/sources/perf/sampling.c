#include "target/sources/perf/sampling.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "target/events/uprobes.h"
#include "target/native_cpu.h"
#include "target/notice.h"
#include "target/sources/perf/chains.h"
#include "target/sources/perf/features.h"
#include "target/sources/perf/interrupt_registers.h"
#include "target/sources/perf/kmem.h"
#include "target/sources/perf/open_fallback.h"
#include "target/sources/perf/pmu_selftest.h"
#include "target/sources/perf/sched_events.h"

enum {
    KIB = 1024,
    DEFAULT_FREQUENCY = 1000,
    RING_SIZE_MAX = 1 << 30,
    RING_SIZE_FOR_RATE_MAX = 2048 * KIB,
    TRACING_RING_SIZE = 512 * KIB,
    /* It has to outlast the very task that makes another late, as that keeps us waiting too. */
    SCHED_RING_SIZE = 2048 * KIB,
    /* The kernel trims a stack copy until the sample just fits 16 bits, and no field more. */
    STACK_COPY_WITH_ROOM = 48 * KIB,
    /* The backup ring holds a second of these, which is as long as real-time tasks may usually
     * keep a CPU. The rate is a prime, to keep step with no loop. */
    BACKUP_FREQUENCY = 97,
    BACKUP_STACK_BYTES = 1 * KIB,
    /* Beside its stack: a LOST record, registers, the longest call chain and a tracepoint's fields.
     */
    SAMPLE_WITHOUT_STACK = 2 * KIB,
};

static const uint32_t default_ring_sizes[] = {
    [CALL_GRAPH_NONE] = 64 * KIB,
    [CALL_GRAPH_FP] = 256 * KIB,
    [CALL_GRAPH_DWARF] = 512 * KIB,
    [CALL_GRAPH_LEAN] = 512 * KIB,
};

static bool add_lock_events(struct event_list *events)
{
    return (event_list_add_paired(events, "lock:contention_begin", PAIR_OPENS) &&
            event_list_add_paired(events, "lock:contention_end", PAIR_CLOSES)) ||
           say("--lock needs Linux 5.19");
}

static bool choose_events(struct event_list *events, const struct record_options *options)
{
    if (!HAS_ALL_EVENTS)
        return event_list_parse(events, "cpu-clock");
    if (options->kmem && !kmem_add_events(events))
        return false;
    if ((options->lock && !add_lock_events(events)) ||
        !uprobes_add_events(events, &options->probes) ||
        !event_list_filter(events, 0, record_options_filter(options, 0)))
        return false;
    if (options->weights && !features_have(FEATURE_DATA_SOURCES))
        return say("-W needs Linux 3.10");
    if (options->sched)
        return sched_events_add(events);
    if (events->count == 0) {
        event_list_parse(events, "cycles");
        events->items[0].is_default = true;
    }
    if (!options->off_cpu)
        return true;
    if (!features_have(FEATURE_SWITCH_RECORDS))
        return say("--off-cpu needs the context-switch records of Linux 4.3; "
                   "-g -e cs -c 1 shows where threads wait, though not for how long");
    return event_list_parse(events, "cs/period=1,name=" OFF_CPU_NAME "/");
}

static bool choose_call_graph(struct record_settings *settings)
{
    const char *problem = "this kernel can't copy user stacks on this CPU";

    if (settings->call_graph < CALL_GRAPH_DWARF || features_have(FEATURE_STACK_COPIES))
        return true;
    if (settings->call_graph_named)
        return say("%s; use --call-graph fp; %s", problem, CHAINS_ADVICE);
    notice("%s, so stacks follow frame pointers; %s", problem, CHAINS_ADVICE);
    settings->call_graph = CALL_GRAPH_FP;
    return true;
}

static bool choose_clock(const struct record_options *options, struct record_settings *settings)
{
    if (settings->clock == CLOCK_OF_PERF || features_have(FEATURE_CLOCK_CHOICE))
        return true;
    settings->clock = CLOCK_OF_PERF;
    return !HAS_ALL_OPTIONS || !options->clock ||
           say("-k %s: this kernel has only the scheduler's clock for perf "
               "events, as others came with Linux 4.1; leave out -k",
               options->clock);
}

/* The fields up to the period are the same for all events, so that one layout finds a sample's
 * event, and fits every other record's trailer. */
static uint64_t common_fields(const struct counters *counters, const struct record_options *options)
{
    const struct event_list *events = counters->events;
    uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;

    if (events->count > 1)
        fields |= PERF_SAMPLE_ID;
    if (options->data_addresses)
        fields |=
            PERF_SAMPLE_ADDR | (features_have(FEATURE_DATA_SOURCES) ? PERF_SAMPLE_DATA_SRC : 0);
    if (options->weights)
        fields |= PERF_SAMPLE_WEIGHT;
    if (options->interrupt_registers)
        fields |= PERF_SAMPLE_REGS_INTR;
    if (options->sample_cpu || options->all_cpus || options->cpus)
        fields |= PERF_SAMPLE_CPU;
    for (unsigned i = 0; i < events->count; i++)
        if (events->items[i].attr.type == PERF_TYPE_TRACEPOINT)
            fields |= PERF_SAMPLE_CPU;
    return fields;
}

static void set_rate(struct evsel *event, const struct record_settings *settings)
{
    struct perf_event_attr *attr = &event->attr;

    if (attr->sample_period == 0) {
        event->has_default_rate = !settings->period && !settings->frequency;
        attr->freq =
            !settings->period && (settings->frequency || attr->type != PERF_TYPE_TRACEPOINT);
        if (attr->freq)
            attr->sample_freq = settings->frequency ? settings->frequency : DEFAULT_FREQUENCY;
        else
            attr->sample_period = settings->period ? settings->period : 1;
    }
    /* Asked for the period of a software event or a tracepoint, the kernel samples every
     * occurrence, whatever period was set. */
    event->lacks_period = !attr->freq && attr->sample_period > 1 && !event_is_hardware(event) &&
                          !event_is_clock(event);
}

static void set_stacks(struct evsel *event, const struct record_settings *settings)
{
    uint32_t bytes = settings->stack_bytes;

    if (event->lacks_period && bytes > STACK_COPY_WITH_ROOM)
        bytes = STACK_COPY_WITH_ROOM;
    if (settings->call_graph != CALL_GRAPH_NONE) {
        event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        chains_state_limit(&event->attr);
    }
    if (settings->call_graph >= CALL_GRAPH_DWARF)
        features_ask_for_stack(&event->attr, bytes);
    if (native_cpu.leaf_caller_registers && settings->call_graph == CALL_GRAPH_FP &&
        features_have(FEATURE_STACK_COPIES)) {
        event->attr.sample_type |= PERF_SAMPLE_REGS_USER;
        event->attr.sample_regs_user = native_cpu.leaf_caller_registers;
    }
}

/* Allocations come in bursts that no ring could hold with stack copies, so -g gives them only the
 * kernel's part. A page's tracepoint names no caller, and so it always gets that. */
static void set_kmem_stacks(struct evsel *event, const struct record_settings *settings)
{
    if (event->kmem == KMEM_FREE)
        return;
    if (settings->call_graph_named) {
        set_stacks(event, settings);
    } else if (settings->call_graph != CALL_GRAPH_NONE || event->kmem == KMEM_PAGE_ALLOCATION) {
        event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        event->attr.exclude_callchain_user = features_have(FEATURE_KERNEL_CHAINS);
    }
}

/* A pair has the stack of its first half. A lock's caller is in the kernel's chain, which stock
 * perf wants of both halves. */
static void set_pair_stacks(struct evsel *event, const struct record_settings *settings)
{
    if (event->pair == PAIR_OPENS)
        set_stacks(event, settings);
    if (strncmp(event->name, "lock:", 5) == 0 &&
        !(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)) {
        event->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        event->attr.exclude_callchain_user = true;
    }
}

/* With :S only the leader samples, and each sample has the counts of the whole group. */
static void set_group_reads(struct evsel *event, struct evsel *leader)
{
    struct perf_event_attr *attr = &event->attr;

    attr->sample_type |= PERF_SAMPLE_READ;
    if (event != leader) {
        leader->attr.read_format |= PERF_FORMAT_GROUP;
        attr->sample_period = attr->freq = 0;
        attr->inherit = leader->attr.inherit;
        return;
    }
    /* Where inherited counters can be read at all, each thread reports its own count under the
     * same id, and most readers would take differences between threads. */
    if (attr->inherit && !(event->inherit_named && features_have(FEATURE_INHERITED_READS))) {
        notice(":S turns inherit off, so new threads and children aren't sampled; "
               "use -a or -p to have them");
        attr->inherit = false;
    }
}

static void configure(struct counters *counters, const struct record_options *options,
                      const struct record_settings *settings)
{
    struct event_list *events = counters->events;
    uint64_t fields = common_fields(counters, options);
    uint64_t format = PERF_FORMAT_ID | (features_have(FEATURE_LOST_COUNT) ? PERF_FORMAT_LOST : 0);

    if (options->thread_counts)
        format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    for (struct evsel *event = events->items; event < events->items + events->count; event++) {
        struct perf_event_attr *attr = &event->attr;
        struct evsel *leader = &events->items[event->leader];

        attr->size = sizeof *attr;
        attr->sample_type = fields | (attr->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0);
        attr->sample_regs_intr = settings->interrupt_registers;
        attr->read_format = format;
        event->is_paused = settings->delay_ms;
        attr->sample_id_all = true;
        attr->use_clockid = settings->clock != CLOCK_OF_PERF;
        attr->clockid = attr->use_clockid ? settings->clock : 0;
        attr->inherit_stat = options->thread_counts;
        if (!event->inherit_named)
            attr->inherit = targets_inherit(counters->targets);
        /* The switch itself has the fields. */
        if (event->sched == SCHED_WAIT)
            attr->sample_type = fields;
        set_rate(event, settings);
        if (HAS_ALL_EVENTS && event->kmem)
            set_kmem_stacks(event, settings);
        else if (HAS_ALL_EVENTS && event->pair)
            set_pair_stacks(event, settings);
        else if (event->sched <= SCHED_WAIT)
            set_stacks(event, settings);
        if (HAS_ALL_EVENTS && leader->reads_group)
            set_group_reads(event, leader);
        fallback_fit_clock_rate(event);
    }
    /* Those three options add fields that only the kernel can fill in. */
    counters->rings.has_compact_switches = options->sched && !sched_events_need_records(events) &&
                                           !options->data_addresses && !options->weights &&
                                           !options->interrupt_registers;
    counters->rings.largest_sample = events->items[0].attr.sample_stack_user + SAMPLE_WITHOUT_STACK;
    counters->rings.time_from_end = record_time_from_end(&events->items[0].attr);
    counters->rings.id_at = sample_id_offset(&events->items[0].attr);
    counters->rings.period_at = sample_period_offset(&events->items[0].attr);
}

static struct perf_event_attr *add_helper(struct event_list *events, enum ring_kind ring,
                                          unsigned owner)
{
    unsigned index = events->count + events->helper_count++;
    struct evsel *helper = &events->items[index];

    *helper = (struct evsel){.leader = (uint8_t)index, .ring = ring, .owner = (uint8_t)owner};
    say_into(helper->name, sizeof helper->name, "dummy");
    helper->attr.type = PERF_TYPE_SOFTWARE;
    /* A clock without a period takes no samples either. */
    helper->attr.config =
        features_have(FEATURE_DUMMY) ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
    helper->attr.sample_type =
        events->items[0].attr.sample_type &
        (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU);
    /* Its time stops when its CPU goes offline. */
    helper->attr.read_format =
        PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    helper->attr.use_clockid = events->items[0].attr.use_clockid;
    helper->attr.clockid = events->items[0].attr.clockid;
    helper->attr.sample_id_all = helper->attr.exclude_kernel = true;
    for (unsigned i = 0; i < events->count; i++)
        helper->attr.inherit |= events->items[i].attr.inherit;
    return &helper->attr;
}

/* Stack copies fill a ring in some 20 ms, and a real-time task can keep us from it for far longer.
 */
static void add_backup(const struct counters *counters)
{
    struct event_list *events = counters->events;
    const struct evsel *timer = event_list_timer(events);

    if (!timer || timer->attr.sample_stack_user <= BACKUP_STACK_BYTES ||
        timer->attr.sample_type & PERF_SAMPLE_READ || !(timer->attr.freq || event_is_clock(timer)))
        return;

    struct perf_event_attr *backup =
        add_helper(events, RING_BACKUP, (unsigned)(timer - events->items));
    uint64_t least_period =
        (uint32_t)(SECOND / BACKUP_FREQUENCY) * counters_backup_divisor(counters);

    *backup = timer->attr;
    backup->type = PERF_TYPE_SOFTWARE;
    backup->config = PERF_COUNT_SW_CPU_CLOCK;
    backup->sample_period = MAX(event_clock_period(timer), least_period);
    backup->freq = backup->precise_ip = backup->inherit_stat = 0;
    backup->sample_stack_user = BACKUP_STACK_BYTES;
}

static void add_helpers(struct event_list *events, const struct record_options *options)
{
    struct perf_event_attr *tracking = add_helper(events, RING_TRACKING, 0);

    tracking->mmap = tracking->comm = tracking->task = true;
    tracking->mmap_data = options->data_addresses;
    tracking->mmap2 = features_have(FEATURE_MMAP2);
    tracking->comm_exec = features_have(FEATURE_COMM_EXEC);
    /* With coarse timers, the switches tell a late tick from a task that was away. */
    if (options->off_cpu || sched_events_need_records(events) ||
        (features_timer_tick() && features_have(FEATURE_SWITCH_RECORDS) &&
         event_list_timer(events) && !options->all_cpus))
        add_helper(events, RING_SWITCHES, events->count - 1)->context_switch = true;
}

/* The default sizes hold long enough at the default rate. A higher one gets more, up to a limit. */
static uint32_t ring_size_for_rate(const struct event_list *events, uint32_t size)
{
    const struct evsel *timer = event_list_timer(events);
    uint32_t most = size < RING_SIZE_FOR_RATE_MAX / 8 ? 8 * size : RING_SIZE_FOR_RATE_MAX;
    uint64_t period =
        timer && (timer->attr.freq || event_is_clock(timer)) ? event_clock_period(timer) : 0;

    for (; period && 2 * period <= SECOND / DEFAULT_FREQUENCY && size < most; period *= 2)
        size *= 2;
    return size;
}

static uint32_t choose_ring_size(const struct evsel *event, const struct record_options *options,
                                 const struct record_settings *settings)
{
    uint64_t wanted = settings->ring_bytes + settings->ring_pages * (unsigned)getpagesize();
    uint32_t size = fallback_least_ring(event);

    if (wanted == 0 && options->sched)
        wanted = SCHED_RING_SIZE;
    else if (wanted == 0 && (options->kmem || options->lock || options->probes.count))
        wanted = TRACING_RING_SIZE;
    else if (wanted == 0)
        wanted = default_ring_sizes[settings->call_graph];
    else if (wanted <= size / 2 && settings->call_graph >= CALL_GRAPH_DWARF)
        notice("-m is too small for stack copies; using %u KiB", size / KIB);
    while (size < wanted && size < RING_SIZE_MAX)
        size *= 2;
    return size;
}

/* Each hardware event that has counters must be able to deliver; `*changed` if one was replaced. */
static bool check_events(struct counters *counters, bool *changed)
{
    struct event_list *events = counters->events;
    bool tested = false;

    for (unsigned i = 0; i < events->count; i++) {
        struct evsel *event = &events->items[i];
        bool is_open = false;

        for (unsigned j = 0; j < counters->count; j++)
            is_open |= counters->items[j].event == i;
        if (!is_open)
            return say("%s: its PMU is on none of the chosen CPUs", event->name);
        if (tested || !event_is_hardware(event) || !event->attr.sample_period)
            continue;
        tested = !event->confined;
        if (pmu_selftest(event->confined ? &event->cpus : &counters->targets->cpus) != PMU_SILENT)
            continue;
        *changed = true;
        if (!fallback_without_pmu(event, SILENT_PMU))
            return false;
    }
    return true;
}

bool sampling_open(struct counters *counters, const struct record_options *options,
                   struct record_settings *settings)
{
    struct event_list *events = counters->events;
    uint32_t *sizes = counters->ring_sizes, wanted;
    bool changed = false;

    if (!features_usable() || !choose_events(events, options) ||
        !fallback_respect_paranoia(events, false) || !choose_call_graph(settings) ||
        !choose_clock(options, settings))
        return false;
    if (options->interrupt_registers &&
        !(settings->interrupt_registers = interrupt_registers_parse(options->interrupt_registers)))
        return false;
    configure(counters, options, settings);
    counters->has_lean_stacks = settings->call_graph == CALL_GRAPH_LEAN;
    add_helpers(events, options);
    add_backup(counters);
    wanted = choose_ring_size(events->items, options, settings);
    counters_size_rings(
        counters,
        options->ring_size
            ? wanted
            : MAX(wanted, ring_size_for_rate(events, default_ring_sizes[settings->call_graph])));

    if (!counters_open(counters) || (HAS_ALL_EVENTS && !check_events(counters, &changed)))
        return false;
    if (changed) {
        counters_close(counters);
        if (!counters_open(counters))
            return false;
    }
    if (sizes[RING_SAMPLES] < wanted)
        notice("the rings were shrunk to %u KiB to fit the allowance of locked memory; if samples "
               "are lost, raise ulimit -l or the sysctl kernel.perf_event_mlock_kb",
               sizes[RING_SAMPLES] / KIB);
    return true;
}
