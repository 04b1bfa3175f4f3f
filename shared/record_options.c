#include "shared/record_options.h"

#include <string.h>
#include <strings.h>

#include "shared/durations.h"
#include "shared/probe_spec.h"

enum {
    LINUX_CLOCK_MONOTONIC = 1,
    FIFO_PRIORITY_MAX = 99,
    HELD_MIN = 16 << 10,
    HELD_DEFAULT = 120 << 10,
    HELD_MAX = 64 << 20,
    FREQUENCY_OF_SCHED = 997, /* A prime, to keep step with no control loop. */
};

#define AT(field) offsetof(struct record_options, field)

const struct option_spec record_target_specs[] = {
    {'e', OPTION_LIST, AT(events), "event", "EVENTS", "events, as in cycles:u,{cs,faults}"},
    {0, OPTION_LIST, AT(filters), "filter", "EXPR", "for the tracepoints of the -e before it"},
    {'a', OPTION_FLAG, AT(all_cpus), "all-cpus", NULL, "the whole system"},
    {'C', OPTION_TEXT, AT(cpus), "cpu", "CPUS", "only these CPUs, as in 0,2-3"},
    {'p', OPTION_LIST, AT(pids), "pid", "PIDS", "these running processes, by number or name"},
    {'t', OPTION_LIST, AT(tids), "tid", "TIDS", "these running threads"},
    {'i', OPTION_FLAG, AT(no_inherit), "no-inherit", NULL, "leave out new threads and children"},
    {0, OPTION_TEXT, AT(duration), "duration", "SECONDS", "stop after this long"},
    {'D', OPTION_TEXT, AT(delay), "delay", "MS",
     "begin after this long; -1: on --control's enable"},
    {0, OPTION_TEXT, AT(control), "control", "fifo:CTL[,ACK]",
     "take enable, disable, snapshot and stop there"},
    {0},
};

const struct option_spec record_sampling_specs[] = {
    {'F', OPTION_TEXT, AT(frequency), "freq", "HZ", "samples a second, or max (default 1000)"},
    {'c', OPTION_TEXT, AT(period), "count", "PERIOD", "one sample every PERIOD events"},
    {'g', OPTION_FLAG, AT(stacks), "stacks", NULL, "call stacks, by the best method"},
    {0, OPTION_TEXT, AT(call_graph), "call-graph", "MODE", "fp, dwarf[,BYTES] or lean[,BYTES]"},
    {0, OPTION_FLAG, AT(off_cpu), "off-cpu", NULL, "also where threads wait; implies -g"},
    {0, OPTION_FLAG, AT(sched), "sched", NULL, "switches and wake-ups; implies -a and -g"},
    {0, OPTION_TEXT, AT(sampler), "sampler", "HOW", "auto (the default), perf or ptrace"},
    {0, OPTION_ATTACHED, AT(heap), "heap", "[=BYTES]", "allocations, one in BYTES (default 16K)"},
    {0, OPTION_FLAG, AT(kmem), "kmem", NULL, "the kernel's allocations; implies -a"},
    {0, OPTION_FLAG, AT(lock), "lock", NULL, "waits for the kernel's locks"},
    {0, OPTION_LIST, AT(probes), "probe", "FILE:FUNCTION", "each call and its duration"},
    {'d', OPTION_FLAG, AT(data_addresses), "data", NULL, "each sample's data address"},
    {'W', OPTION_FLAG, AT(weights), "weight", NULL, "each sample's weight"},
    {'I', OPTION_ATTACHED, AT(interrupt_registers), "intr-regs", "[=NAMES]",
     "each sample's registers; ? lists them"},
    {'s', OPTION_FLAG, AT(thread_counts), "stat", NULL, "counts per thread"},
    {0, OPTION_FLAG, AT(sample_cpu), "sample-cpu", NULL, "each sample's CPU; -a and -C imply it"},
    {'m', OPTION_TEXT, AT(ring_size), "mmap-pages", "PAGES", "ring size per CPU, or 512K, 2M"},
    {'k', OPTION_TEXT, AT(clock), "clockid", "CLOCK", "the clock of the times (default monotonic)"},
    {'r', OPTION_TEXT, AT(priority), "realtime", "PRIORITY", "run the agent under SCHED_FIFO"},
    {0, OPTION_ATTACHED, AT(overwrite), "overwrite", "[=SIZE]",
     "send only the last moments, on SIGUSR2"},
    {0, OPTION_TEXT, AT(trigger), "trigger", "WHEN", "and only then: late=TIME[,THREAD] or signal"},
    {0, OPTION_TEXT, AT(token), "token", "TOKEN", "shared secret (default $PTARGET_TOKEN)"},
    {0, OPTION_NUMBER, AT(link_timeout), "link-timeout", "SECONDS", "give up on a silent desk"},
    /* Accepted for perf's sake: they change nothing. */
    {'T', OPTION_FLAG, AT(ignored), "timestamp", NULL, NULL},
    {'P', OPTION_FLAG, AT(ignored), "period", NULL, NULL},
    {'R', OPTION_FLAG, AT(ignored), "raw-samples", NULL, NULL},
    {'B', OPTION_FLAG, AT(ignored), "no-buildid", NULL, NULL},
    {'N', OPTION_FLAG, AT(ignored), "no-buildid-cache", NULL, NULL},
    {0, OPTION_FLAG, AT(ignored), "no-buffering", NULL, NULL},
    {'q', OPTION_FLAG, AT(ignored), "quiet", NULL, NULL},
    {0},
};

const struct option_spec record_output_specs[] = {
    {'o', OPTION_TEXT, AT(output), "output", "LINK",
     "FILE, -, tcp:HOST:PORT, listen:[ADDRESS:]PORT or serial:DEVICE[,BAUD]"},
    {0, OPTION_FLAG, AT(may_rejoin), "may-rejoin", NULL, NULL},
    {0},
};

static bool are_cpus(const char *list)
{
    uint32_t first, last;

    do
        list = record_options_range(list, &first, &last);
    while (list && *list);
    return list;
}

static bool read_sampler(const char *text, enum sampler *sampler)
{
    static const char names[][7] = {
        [SAMPLER_AUTO] = "auto", [SAMPLER_PERF] = "perf", [SAMPLER_PTRACE] = "ptrace"};

    for (*sampler = SAMPLER_AUTO; *sampler <= SAMPLER_PTRACE; ++*sampler)
        if (strcmp(text, names[*sampler]) == 0)
            return true;
    return false;
}

static bool read_clock(const char *text, int *clock)
{
    /* By Linux's numbers, which are the same on every CPU. */
    static const struct {
        char name[15];
        int8_t id;
    } clocks[] = {
        {"monotonic", 1},     {"mono", 1},
        {"monotonic_raw", 4}, {"raw", 4},
        {"realtime", 0},      {"real", 0},
        {"boottime", 7},      {"boot", 7},
        {"tai", 11},          {"perf", CLOCK_OF_PERF},
    };
    uint64_t number;
    const char *end = options_number(text, &number);

    if (strncasecmp(text, "CLOCK_", 6) == 0)
        text += 6;
    for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
        *clock = (int)clocks[i].id;
        if (end ? !*end && *clock >= 0 && number == (unsigned)*clock
                : strncasecmp(text, clocks[i].name, sizeof clocks[i].name) == 0)
            return true;
    }
    return false;
}

static const char *check_timing(const struct record_options *options,
                                struct record_settings *settings)
{
    uint64_t priority = 0;

    settings->clock = LINUX_CLOCK_MONOTONIC;
    if (options->clock && !read_clock(options->clock, &settings->clock))
        return "-k takes monotonic, monotonic_raw, boottime, realtime, tai or perf";
    if (options->off_cpu && settings->clock == CLOCK_OF_PERF)
        return "--off-cpu needs a clock that the agent can read; leave out -k perf";
    if (options->priority &&
        (!record_options_positive(options->priority, &priority) || priority > FIFO_PRIORITY_MAX))
        return "-r takes a SCHED_FIFO priority from 1 to 99";
    settings->priority = (int)priority;
    return NULL;
}

static const char *check_control(const struct record_options *options,
                                 struct record_settings *settings)
{
    uint64_t delay = 0;
    const char *end = options->delay ? options_number(options->delay, &delay) : "";

    settings->delay_ms = end ? (int32_t)delay : -1;
    if (end ? *end || delay > INT32_MAX : strcmp(options->delay, "-1") != 0 || !options->control)
        return "-D takes milliseconds, or with --control -1";
    if (options->control && strncmp(options->control, CONTROL_PREFIX, strlen(CONTROL_PREFIX)) != 0)
        return "--control takes fifo:CTL[,ACK]";
    if ((settings->delay_ms || options->control) &&
        (options->off_cpu || settings->sched || options->kmem || options->lock ||
         options->probes.count))
        return "-D and --control go only with samples that each stand alone";
    return NULL;
}

static const char *check_heap(const struct record_options *options,
                              struct record_settings *settings)
{
    uint64_t interval = HEAP_INTERVAL_DEFAULT;

    if (options->pids.count || options->tids.count || options->all_cpus || options->cpus)
        return "--heap has to start the command, to preload its library; restart it so, or "
               "record -e page-faults -g";
    if (options->events.count || options->frequency || options->period || options->off_cpu ||
        settings->held_bytes || settings->sched || options->no_inherit || options->sample_cpu ||
        options->ring_size || options->thread_counts || options->sampler || options->kmem ||
        options->data_addresses || options->weights || options->interrupt_registers ||
        options->delay || options->control || options->lock || options->probes.count ||
        options->filters.count || settings->call_graph == CALL_GRAPH_FP ||
        settings->clock == CLOCK_OF_PERF)
        return "--heap goes with no option of perf events, such as -e, -F or --overwrite";
    if ((*options->heap && !record_options_size(options->heap, &interval, &interval)) ||
        interval > 1 << 30)
        return "--heap= takes a size up to 1G, such as 4096 or 64K";
    settings->heap_interval = (uint32_t)interval;
    return NULL;
}

static unsigned events_before_filter(const struct record_options *options, unsigned filter)
{
    unsigned count = 0;

    while (count < options->events.count &&
           options->events.places[count] < options->filters.places[filter])
        count++;
    return count;
}

const char *record_options_filter(const struct record_options *options, unsigned count)
{
    for (unsigned i = 0; i < options->filters.count; i++)
        if (events_before_filter(options, i) == count)
            return options->filters.items[i];
    return NULL;
}

static const char *check_tracing(const struct record_options *options)
{
    struct probe_spec spec;

    for (unsigned i = 1; i < options->filters.count; i++)
        if (events_before_filter(options, i) == events_before_filter(options, i - 1))
            return "an -e takes one --filter; join them with &&";
    for (unsigned i = 0; i < options->probes.count; i++)
        if (!probe_spec_parse(&spec, options->probes.items[i]))
            return "--probe takes FILE:FUNCTION";
    return NULL;
}

static bool read_trigger(const char *text, struct record_settings *settings)
{
    static const char late[] = "late=";
    const char *end;

    if (strncmp(text, late, strlen(late)) != 0)
        return strcmp(text, "signal") == 0;
    end = duration_take(text + strlen(late), &settings->late_ns);
    if (end && *end == ',' && end[1])
        settings->late_thread = end + 1;
    return end && (!*end || settings->late_thread);
}

static const char *check_flight_recorder(const struct record_options *options,
                                         struct record_settings *settings)
{
    uint64_t bytes = options->overwrite || options->trigger ? HELD_DEFAULT : 0;

    if (options->overwrite && *options->overwrite &&
        (!record_options_size(options->overwrite, &bytes, &bytes) || bytes < HELD_MIN ||
         bytes > HELD_MAX))
        return "--overwrite= takes a size from 16K to 64M";
    if (options->trigger && !read_trigger(options->trigger, settings))
        return "--trigger takes signal, or late=TIME as in late=10ms";
    settings->held_bytes = (uint32_t)bytes;
    settings->sched = options->sched || settings->late_ns;
    return NULL;
}

/* The defaults of --sched, which the options may then change. */
static const char *check_sched(const struct record_options *options,
                               struct record_settings *settings)
{
    if (options->cpus || options->pids.count || options->tids.count || options->off_cpu ||
        options->data_addresses || options->weights)
        return "--sched covers every task and its waits; leave out -C, -p, -t, -d, -W and "
               "--off-cpu";
    settings->call_graph = CALL_GRAPH_LEAN;
    settings->stack_bytes = STACK_COPY_OF_SCHED;
    settings->frequency = options->period ? 0 : FREQUENCY_OF_SCHED;
    return NULL;
}

static const char *check_targets(const struct record_options *options)
{
    if (options->cpus && !are_cpus(options->cpus))
        return "-C takes CPU numbers, as in 0,2-3";
    if (options->off_cpu && options->cpus)
        return "--off-cpu needs all CPUs; record with -a, and give -C to phost report";
    if (options->kmem && (options->cpus || options->pids.count || options->tids.count ||
                          options->overwrite || options->trigger))
        return "--kmem must see every free; leave out -C, -p, -t and --overwrite";
    return NULL;
}

const char *record_options_check(const struct record_options *options,
                                 struct record_settings *settings)
{
    *settings = (struct record_settings){.stack_bytes = STACK_COPY_DEFAULT};

    const char *problem = check_flight_recorder(options, settings);

    if (!problem && settings->sched)
        problem = check_sched(options, settings);
    if (problem)
        return problem;
    if (options->off_cpu || options->heap)
        settings->call_graph = CALL_GRAPH_LEAN;
    if (options->frequency && options->period)
        return "-F and -c both set the sampling rate; give one of them";
    problem = record_options_check_basics(options, settings);
    if (problem)
        return problem;
    if (options->period && !record_options_positive(options->period, &settings->period))
        return "-c takes a whole number above 0";
    if (options->off_cpu &&
        (options->data_addresses || options->weights || options->interrupt_registers))
        return "--off-cpu goes with none of -d, -W and -I";
    if (options->sampler && !read_sampler(options->sampler, &settings->sampler))
        return "--sampler takes auto, perf or ptrace";
    problem = check_timing(options, settings);
    if (!problem)
        problem = check_control(options, settings);
    if (!problem && options->heap)
        problem = check_heap(options, settings);
    return problem ?: check_tracing(options) ?: check_targets(options);
}
