#include "target/sources/perf/cpu_share.h"

#include <sys/param.h>

#include "target/link/thinning.h"
#include "target/metadata/metadata.h"
#include "target/notice.h"
#include "target/sources/perf/losses.h"
#include "target/sources/session.h"
#include "target/sources/sources.h"

enum {
    /* Of all the CPUs. The rest of 5 % is for names, which cost the same at any rate. */
    SHARE_PER_MILLE = 20,
    DIVISOR_MAX = 9, /* Of the rate. */
    /* Fewer than these can't be what the time went to. */
    SAMPLES_TO_JUDGE = 16,
};

#define CHECK_INTERVAL (250 * MILLISECOND)
/* A program's first moments cost the most, until the codec and the rules have met it. */
#define ALLOWED_DEBT (30 * MILLISECOND)

static struct thinning thinning;
static unsigned governed = EVENTS_MAX, divisor = 1, largest_told = 1, samples;
static uint64_t checked_at, used_before;
static int64_t debt;
static struct counters *on_whole_cpus; /* NULL if the kernel's rate stays as it is. */
static uint32_t full_rate;

static uint64_t time_used(void)
{
    return kernel.own_time() - metadata_time_used();
}

/* The other ways to record pair their samples with records, or weigh them by more than time. */
void cpu_share_start(struct counters *counters)
{
    const struct record_options *options = &session.options;
    const struct evsel *timer = event_list_timer(&session.events);

    if (!timer || !timer->has_default_rate || timer->attr.sample_type & PERF_SAMPLE_READ ||
        options->off_cpu || options->sched || options->weights)
        return;
    governed = (unsigned)(timer - session.events.items);
    if (session.targets.kind == TARGET_SYSTEM && !timer->tick)
        on_whole_cpus = counters;
    full_rate = (uint32_t)timer->attr.sample_freq;
    checked_at = kernel.now();
    used_before = time_used();
}

static void set_divisor(unsigned wanted)
{
    struct evsel *timer = &session.events.items[governed];
    unsigned before = divisor;

    divisor = wanted;
    if (!on_whole_cpus)
        return;

    /* A clock is opened by its period. */
    uint32_t rate = MAX(full_rate / divisor, 1);
    const uint64_t value = event_is_clock(timer) ? SECOND / rate : rate;
    bool has_changed = false;

    /* The samples that wait have the old period. */
    sources_drain();
    for (unsigned i = 0; i < on_whole_cpus->count; i++) {
        const struct counter *counter = &on_whole_cpus->items[i];

        has_changed |= counter->event == governed &&
                       kernel.control(counter->fd, PERF_EVENT_IOC_PERIOD, (long)&value) == 0;
    }
    if (!has_changed) {
        on_whole_cpus = NULL;
        return;
    }
    losses_note_divisor(before, divisor);
    /* A CPU that comes online gets that too. */
    timer->attr.sample_freq = rate;
    timer->changed_period = event_is_clock(timer) ? (uint32_t)value : 0;
}

/* It is told the first time, and again when it has halved. */
static void lower_rate(bool is_far_over)
{
    set_divisor(MIN(is_far_over ? 2 * divisor : divisor + 1, DIVISOR_MAX));
    if (divisor < 2 * largest_told)
        return;
    largest_told = divisor;
    notice(
        "to keep to its share of the CPU, ptarget lowers the rate to 1/%u; shares and times stay "
        "true, and -F sets a fixed rate",
        divisor);
}

void cpu_share_check(void)
{
    uint64_t now = kernel.now(), elapsed = now - checked_at;

    if (governed == EVENTS_MAX || elapsed < CHECK_INTERVAL)
        return;

    uint64_t used = time_used();
    int64_t spent = (int64_t)(used - used_before);
    int64_t allowed = (int64_t)(elapsed / 1024 * SHARE_PER_MILLE * session.targets.online_count);

    debt += spent - allowed;
    debt = debt < 0 ? 0 : debt > 2 * (int64_t)ALLOWED_DEBT ? 2 * (int64_t)ALLOWED_DEBT : debt;
    if (debt > (int64_t)ALLOWED_DEBT && spent > allowed && divisor < DIVISOR_MAX &&
        samples >= SAMPLES_TO_JUDGE)
        lower_rate(spent > 2 * allowed);
    else if (!debt && spent * divisor < allowed * (divisor - 1))
        set_divisor(divisor - 1);
    checked_at = now;
    used_before = used;
    samples = 0;
}

bool cpu_share_takes(unsigned event, uint64_t *period)
{
    if (event != governed)
        return true;
    samples++;
    return on_whole_cpus || thinning_keeps(&thinning, divisor, period);
}
