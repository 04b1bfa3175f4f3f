#include "target/sources/perf/open_fallback.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "target/notice.h"
#include "target/sources/perf/features.h"

/* For a kernel without the sysctl: its own limit, and what to try once it has refused more. */
enum { KERNELS_USUAL_RATE_LIMIT = 100000, MODEST_RATE = 1000 };

#define LOWER_PARANOIA "run as root, or: sysctl " PARANOID_SYSCTL "=%d"

static bool happens_only_in_kernel(const struct evsel *event)
{
    if (!HAS_ALL_EVENTS)
        return false;
    /* The tracepoints of system calls are given the user's registers. */
    if (event->attr.type == PERF_TYPE_TRACEPOINT)
        return strncmp(event->tracepoint, "syscalls/", 9) != 0;
    return event->attr.exclude_user || event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

static void name_user_only(struct evsel *event)
{
    size_t length = strlen(event->name);
    bool has_modifiers = strchr(event->name, '/') || strchr(event->name, ':');

    say_into(event->name + length, sizeof event->name - length, "%s",
             has_modifiers && !event->tracepoint[0] ? "u" : ":u");
}

bool fallback_respect_paranoia(struct event_list *events, bool counting)
{
    if (features_have(FEATURE_KERNEL))
        return true;
    for (struct evsel *event = events->items; event < events->items + events->count; event++) {
        event->unavailable = happens_only_in_kernel(event);
        if (event->unavailable && !(counting && event->is_default))
            return say("%s happens in the kernel, which " PARANOID_SYSCTL
                       " at %d hides; " LOWER_PARANOIA,
                       event->name, features_paranoia(), 1);
        if (event->attr.exclude_kernel || event->unavailable)
            continue;
        event->attr.exclude_kernel = event->attr.exclude_hv = true;
        name_user_only(event);
        notice("watching user space only, as " PARANOID_SYSCTL
               " is %d; for the kernel too, " LOWER_PARANOIA,
               features_paranoia(), 1);
    }
    return true;
}

uint32_t fallback_least_ring(const struct evsel *event)
{
    uint32_t size = (uint32_t)getpagesize();

    while (size < 2 * (event->attr.sample_stack_user + 1024))
        size *= 2;
    return size;
}

static bool shrink_rings(struct counters *counters)
{
    uint32_t size = counters->ring_sizes[RING_SAMPLES];

    if (size <= fallback_least_ring(counters->events->items))
        return say("even the smallest rings exceed the allowance of locked memory; "
                   "raise ulimit -l or the sysctl kernel.perf_event_mlock_kb");
    counters_size_rings(counters, size / 2);
    return true;
}

/* The limit is read only now because a slow board lowers it by itself, at any time. */
static bool clamp_rate(struct perf_event_attr *attr, int fallback)
{
    int limit = features_sysctl("perf_event_max_sample_rate", fallback);

    if (!attr->freq || limit <= 0 || attr->sample_freq <= (unsigned)limit)
        return false;
    if (attr->sample_freq != UINT64_MAX)
        notice("sampling at %d Hz, the most that the sysctl kernel.perf_event_max_sample_rate "
               "allows",
               limit);
    attr->sample_freq = (unsigned)limit;
    return true;
}

void fallback_fit_clock_rate(struct evsel *event)
{
    uint32_t tick = features_timer_tick();

    if (!event_is_clock(event) || !event->attr.sample_period)
        return;
    clamp_rate(&event->attr, KERNELS_USUAL_RATE_LIMIT);
    if (event_clock_period(event) > tick)
        return;
    if (event_clock_period(event) < tick)
        notice("sampling %s at %u Hz, the kernel's tick; for more, it needs high-resolution timers",
               event->name, (unsigned)(SECOND / tick));
    event->tick = tick;
    event->attr.sample_period = event->attr.freq ? (SECOND + tick / 2) / tick : tick;
}

/* Some PMUs count in all modes or none. Their drivers say so with EPERM, EOPNOTSUPP or EINVAL. */
static bool drop_exclusions(const struct attempt *attempt)
{
    struct evsel *event = attempt->event;
    struct perf_event_attr attr = event->attr;

    if (!attr.exclude_user && !attr.exclude_kernel && !attr.exclude_hv)
        return false;
    attr.disabled = true;
    /* The user loses nothing with the first of these. */
    attr.exclude_hv = false;
    if (!event->attr.exclude_hv || !features_accepts(&attr, attempt->task, attempt->cpu)) {
        attr.exclude_user = attr.exclude_kernel = false;
        if (!features_accepts(&attr, attempt->task, attempt->cpu))
            return false;
        notice("%s: this PMU can't tell user space from the kernel, so both are counted",
               event->name);
    }
    event->attr = attr;
    return true;
}

static bool lower_precision(struct evsel *event)
{
    if (event->attr.precise_ip == 0)
        return false;
    event->attr.precise_ip--;
    notice("%s: this PMU can't be that precise; asking for less", event->name);
    return true;
}

/* An interrupt that can't be masked may read only the clocks that take no lock. */
static bool lacks_clock(const struct attempt *attempt)
{
    struct perf_event_attr attr = attempt->event->attr;

    if (!attr.use_clockid || attr.clockid == CLOCK_MONOTONIC)
        return false;
    attr.disabled = true;
    attr.clockid = CLOCK_MONOTONIC;
    return features_accepts(&attr, attempt->task, attempt->cpu);
}

const char *fallback_pmu_reason(int error)
{
    if (error == ENOENT || error == ENODEV || error == ENXIO)
        return "no PMU here has this event (is the PMU in the device tree?)";
    if (error == EOPNOTSUPP)
        return "the PMU can't sample (has it an overflow interrupt in the device tree?)";
    if (error == EPERM || error == EACCES)
        return "the PMU can't leave out the kernel, which " PARANOID_SYSCTL " hides";
    return strerror(error);
}

bool fallback_without_pmu(struct evsel *event, const char *reason)
{
    if (!event->is_default)
        return say("%s: %s; use -e cpu-clock", event->name, reason);
    notice("sampling cpu-clock instead of cycles: %s", reason);
    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    event->per_core = false;
    say_into(event->name, sizeof event->name, "cpu-clock%s",
             event->attr.exclude_kernel ? ":u" : "");
    fallback_fit_clock_rate(event);
    return true;
}

static bool explain_forbidden(const struct attempt *attempt)
{
    if (attempt->task == ANY_TASK)
        return say("whole CPUs may not be watched with " PARANOID_SYSCTL " at %d; " LOWER_PARANOIA,
                   features_paranoia(), 0);
    return say("task %d may not be watched; run as its user or as root", attempt->task);
}

bool fallback_after_failure(struct counters *counters, const struct attempt *attempt)
{
    struct evsel *event = attempt->event;
    int error = attempt->error;
    bool denied = error == EACCES || error == EPERM;
    bool out_of_room = error == EMFILE || error == ENFILE || error == ENOMEM;

    if (HAS_ALL_EVENTS && attempt->for_filter)
        return say(
            "%s: the kernel refuses --filter '%s'; tracefs has the fields in events/%s/format",
            event->name, event->filter, event->tracepoint);
    if (attempt->for_ring && (error == EPERM || error == ENOMEM))
        return shrink_rings(counters);
    if (attempt->for_ring || out_of_room)
        return say("%s: %s%s", event->name, strerror(error),
                   error == EMFILE ? "; raise ulimit -n" : "");
    /* A software event tells a want of permission from a driver's whim. */
    if (denied && !features_may_watch(attempt->task, attempt->cpu))
        return explain_forbidden(attempt);
    if (error == EINVAL && clamp_rate(&event->attr, MODEST_RATE))
        return true;
    if (HAS_ALL_OPTIONS && error == EINVAL && lacks_clock(attempt))
        return say("%s: its PMU's interrupt can't read the clock of -k; use monotonic or "
                   "monotonic_raw, or -e cpu-clock",
                   event->name);
    if (event_is_hardware(event)) {
        if (drop_exclusions(attempt) || (error != ENOENT && lower_precision(event)))
            return true;
        if (attempt->in_group && error == EINVAL &&
            features_accepts(&event->attr, attempt->task, attempt->cpu))
            return say("%s: the PMU can't count it together with the rest of its group; "
                       "make the group smaller",
                       event->name);
        if (!counters->ring_sizes[RING_SAMPLES])
            return event->unavailable = true;
        return fallback_without_pmu(event, fallback_pmu_reason(error));
    }
    if (denied)
        return say("%s may not be sampled with " PARANOID_SYSCTL " at %d; " LOWER_PARANOIA,
                   event->name, features_paranoia(), -1);
    return say("%s: the kernel refuses it (%s); `ptarget doctor` shows what works", event->name,
               strerror(error));
}
