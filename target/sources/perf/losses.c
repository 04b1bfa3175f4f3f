#include "target/sources/perf/losses.h"

#include <limits.h>

#include "shared/sparse.h"
#include "shared/thread_time.h"
#include "target/link/sender.h"
#include "target/link/unknown_weight.h"
#include "target/metadata/synthesize.h"
#include "target/notice.h"
#include "target/sources/perf/short_lives.h"
#include "target/sources/perf/totals.h"
#include "target/sources/session.h"

enum {
    /* Backup samples come by chance, so they may fall this many short of the lost weight. */
    BACKUPS_OF_SLACK = 2,
    /* The kernel throttles a clock after some hundred samples without a tick, which is how an idle
     * CPU runs, and lets it go on only at the next tick. We look this often, and restart it. */
    IDLE_CHECK_MS = 40,
    /* Samples at ticks may fall short of a task's time by this fraction, and this many, by chance.
     */
    TICK_ERROR_SHARE = 50,
    TICK_ERROR_TICKS = 3,
};

/* A longer gap between two samples is a step of the clock, or a suspend. */
#define LONGEST_GAP (2 * SECOND)

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

struct throttle_record {
    struct perf_event_header header;
    uint64_t time, id, stream_id;
    uint32_t process, thread;
};

static struct event_losses {
    uint64_t taken, weight; /* Of the samples that came. */
    uint64_t lost;          /* The samples whose weight has gone into `balance`. */
    uint64_t counted;       /* By the counters, before the last drain. */
    int64_t balance;        /* Lost weight, less that of its backup samples. */
    uint64_t slack;
} by_event[EVENTS_MAX];

/* The timer on a whole CPU, if it is a clock. */
static SPARSE struct cpu_timer {
    uint64_t covered_until; /* By its samples; 0 after a loss. */
    uint64_t idle_time;     /* That no sample has yet. */
    bool is_idle, was_throttled, needs_restart;
} by_cpu[CPUS_MAX];

static struct counters *recording;
static unsigned timer; /* Its index, or EVENTS_MAX. */
/* Whether we know when the timer, a clock, runs: always, or between switches. */
static bool times_whole_cpus, sees_switches;
static bool counts_each_event, must_count;
static struct lost_count lost_count;
static uint64_t reported, all_taken, all_gaps;

void losses_init(struct counters *counters)
{
    const struct event_list *events = counters->events;
    const struct evsel *event = event_list_timer(events);

    recording = counters;
    timer = event ? (unsigned)(event - events->items) : EVENTS_MAX;
    times_whole_cpus = event && event_is_clock(event) && counters->targets->kind == TARGET_SYSTEM &&
                       !event->attr.exclude_kernel && !event->attr.exclude_user &&
                       !event->attr.exclude_idle;
    sees_switches = event && event->tick && !times_whole_cpus && !event->attr.exclude_kernel &&
                    !event->attr.exclude_user && counters->targets->kind != TARGET_SYSTEM &&
                    events->helper_count > 1 &&
                    events->items[events->count + 1].ring == RING_SWITCHES;
    counts_each_event = events->items[0].attr.read_format & PERF_FORMAT_LOST;
}

static bool is_at_gap(int cpu, enum ring_kind kind)
{
    const struct ring *ring = recording->rings.items;

    while (ring->cpu != cpu || ring->kind != kind)
        ring++;
    return ring_is_at_gap(ring);
}

static uint64_t usual_period(unsigned event)
{
    return by_event[event].weight / (by_event[event].taken ?: 1);
}

/* A clock fires once when it is late by several periods, and not at all while it is throttled. On a
 * whole CPU, or between two switches, the times of its samples show that. Returns the time that had
 * no sample. */
static uint64_t find_gap(struct cpu_timer *cpu, uint64_t time, uint64_t period)
{
    uint64_t elapsed = time - cpu->covered_until;

    if (!cpu->covered_until || elapsed < period || elapsed > LONGEST_GAP) {
        cpu->covered_until = time;
        return 0;
    }
    elapsed -= (uint32_t)elapsed % (uint32_t)period;
    cpu->covered_until += elapsed;
    return elapsed - period;
}

uint64_t losses_weigh(const struct ring *ring, unsigned event, const struct sample_start *sample)
{
    const uint8_t *field = (const uint8_t *)sample + recording->rings.period_at;
    const struct evsel *sampled = &recording->events->items[event];
    uint64_t period = sampled->tick ?: sampled->changed_period ?: *(const uint64_t *)field;
    struct cpu_timer *cpu = &by_cpu[ring->cpu];

    all_taken++;
    by_event[event].taken++;
    by_event[event].weight += period;
    if (event != timer || !(times_whole_cpus || sees_switches))
        return period;
    /* The ring is new when its CPU has come back. */
    if (!ring->last_time || (sees_switches && is_at_gap(ring->cpu, RING_SWITCHES)))
        cpu->covered_until = 0;

    uint64_t gap = find_gap(cpu, sample->time, period ?: 1);

    all_gaps += gap;
    if (cpu->is_idle || sample->thread == 0)
        cpu->idle_time += gap;
    else if (cpu->was_throttled)
        unknown_weight_add(event, gap);
    else
        period += gap;
    cpu->was_throttled = false;
    cpu->is_idle = sample->thread == 0;
    if (cpu->is_idle) {
        period += cpu->idle_time;
        cpu->idle_time = 0;
    }
    return period;
}

const struct sample_start *losses_take_backup(const struct ring *ring,
                                              const struct perf_event_header *record,
                                              uint64_t *period)
{
    const struct event_list *events = recording->events;
    const struct evsel *owner = &events->items[timer];
    struct sample_start *copy;

    if (record->type != PERF_RECORD_SAMPLE || !is_at_gap(ring->cpu, RING_SAMPLES))
        return NULL;
    copy = ring_copy(record);
    copy->header.misc |= MISC_BACKUP_SAMPLE;
    *period = events->items[events->count + events->helper_count - 1].attr.sample_period;
    if (!event_is_clock(owner)) {
        /* An idle CPU has no cycles. */
        if (copy->thread == 0)
            return NULL;
        *period = usual_period(timer) * *period / (event_clock_period(owner) ?: 1);
    }
    if (events->count > 1)
        *(uint64_t *)((uint8_t *)copy + recording->rings.id_at) =
            counters_first_id(recording, timer);
    by_event[timer].balance -= (int64_t)*period;
    by_event[timer].slack = BACKUPS_OF_SLACK * *period;
    return copy;
}

static void lose(unsigned event, uint64_t samples)
{
    by_event[event].lost += samples;
    by_event[event].balance += (int64_t)(samples * usual_period(event));
}

void losses_count(uint64_t records)
{
    reported += records;
    sender_count_lost(&lost_count, reported, false);
}

/* A ring doesn't say whose samples it dropped. Older kernels leave only their mix to go by. */
static void take_loss(uint64_t samples)
{
    losses_count(samples);
    must_count = counts_each_event && recording->events->count > 1;
    for (unsigned i = 0; !must_count && i < recording->events->count; i++)
        lose(i, samples * by_event[i].taken / (all_taken ?: 1));
}

static bool take_throttle(struct cpu_timer *cpu, const struct throttle_record *record)
{
    /* A counter that was reopened has an id of the kernel's here, which is past all others. */
    if (!times_whole_cpus || (counters_event_of_id(recording, record->id) != timer &&
                              record->id <= recording->items[recording->count - 1].id))
        return true;
    cpu->was_throttled = record->header.type == PERF_RECORD_UNTHROTTLE;
    cpu->needs_restart = !cpu->was_throttled && record->thread == 0;
    if (!cpu->was_throttled)
        cpu->is_idle = cpu->needs_restart;
    return !cpu->is_idle;
}

void losses_note_switch(const struct ring *ring)
{
    if (sees_switches)
        by_cpu[ring->cpu].covered_until = 0;
}

void losses_note_pause(void)
{
    for (unsigned i = 0; i < recording->rings.count; i++)
        by_cpu[recording->rings.items[i].cpu].covered_until = 0;
}

/* On whole CPUs, that sum serves only to give the usual period. */
void losses_note_divisor(unsigned before, unsigned after)
{
    by_event[timer].weight = by_event[timer].weight / before * after;
}

bool losses_take_record(const struct ring *ring, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
        return take_throttle(&by_cpu[ring->cpu], (const void *)record);
    if (record->type == PERF_RECORD_LOST) {
        by_cpu[ring->cpu].covered_until = 0;
        take_loss(((const struct lost_record *)record)->count);
    }
    return true;
}

/* Returns the sum over all events. */
static uint64_t read_lost_counts(void)
{
    uint64_t total = 0;
    struct counts counts;

    for (unsigned i = 0; i < recording->events->count; i++)
        total += by_event[i].counted = recording->retired[i].lost;
    for (unsigned i = 0; i < recording->count; i++) {
        const struct counter *counter = &recording->items[i];

        if (counter->event < recording->events->count &&
            counters_read(recording, counter, &counts)) {
            by_event[counter->event].counted += counts.lost;
            total += counts.lost;
        }
    }
    return total;
}

static void settle_balances(void)
{
    for (unsigned i = 0; i < recording->events->count; i++) {
        struct event_losses *losses = &by_event[i];

        if (losses->counted > losses->lost)
            lose(i, losses->counted - losses->lost);
        if (losses->balance > (int64_t)losses->slack) {
            unknown_weight_add(i, (uint64_t)losses->balance);
            losses->balance = 0;
        }
    }
}

static int restart_idle_timers(void)
{
    int timeout_ms = INT_MAX;

    for (unsigned i = 0; times_whole_cpus && i < recording->count; i++) {
        const struct counter *counter = &recording->items[i];
        struct cpu_timer *cpu = &by_cpu[counter->cpu];

        if (counter->event != timer || !cpu->is_idle || recording->events->items[timer].is_paused)
            continue;
        timeout_ms = IDLE_CHECK_MS;
        if (cpu->needs_restart) {
            kernel.control(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
            kernel.control(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
        }
        cpu->needs_restart = false;
    }
    return timeout_ms;
}

/* With --off-cpu, the switches give each thread's whole time. */
static void count_short_lives(bool is_last)
{
    const struct evsel *event = &recording->events->items[timer];

    if (timer == EVENTS_MAX || event->tick || session.options.off_cpu ||
        recording->targets->kind == TARGET_SYSTEM)
        return;

    bool is_clock = event_is_clock(event);
    /* A clock counts the time of both modes, even if it samples only one. */
    bool is_upper_bound = is_clock && (event->attr.exclude_kernel || event->attr.exclude_user);

    if (is_upper_bound && !is_last)
        return;

    uint64_t period = is_clock           ? event_clock_period(event)
                      : event->attr.freq ? usual_period(timer)
                                         : event->attr.sample_period;
    uint64_t known = by_event[timer].weight + by_event[timer].lost * usual_period(timer) + all_gaps;
    uint64_t time = short_lives_take_weight(recording, timer, period, known, is_last);

    if (time && is_upper_bound) {
        notice("%s: the shares leave out up to %llu ms of tasks that ended between two samples; a "
               "higher -F leaves out less",
               event->name, (unsigned long long)(time / MILLISECOND));
        return;
    }
    /* Every task may have been too short for a sample, which would give the id and the time. */
    if (time && !by_event[timer].taken && !(event->attr.sample_type & PERF_SAMPLE_READ))
        unknown_weight_note(
            timer, &(struct sample_parts){.words = {[WORD_ID] = counters_first_id(recording, timer),
                                                    [WORD_TIME] = synthesized_trailer.time}});
    unknown_weight_add(timer, time);
    all_gaps += time;
}

int losses_settle(void)
{
    settle_balances();
    count_short_lives(false);
    /* What is read here is settled after the next drain, which brings its backup samples. */
    if (must_count)
        read_lost_counts();
    must_count = false;
    return restart_idle_timers();
}

/* Where timers fire only at ticks, a task that one wakes may always be asleep again by the next. */
static void count_time_between_ticks(void)
{
    const struct evsel *event = &recording->events->items[timer];

    if (timer == EVENTS_MAX || !event->tick || times_whole_cpus || event->attr.exclude_kernel ||
        event->attr.exclude_user)
        return;

    uint64_t counted = totals_of_event(recording, timer).value;
    uint64_t known = by_event[timer].weight + by_event[timer].lost * event->tick + all_gaps;

    if (counted > known + known / TICK_ERROR_SHARE + TICK_ERROR_TICKS * event->tick) {
        unknown_weight_add(timer, counted - known);
        all_gaps += counted - known;
    }
}

/* A ring tells of a loss with the next record that fits, so only one that ended full can have more
 * to tell. Otherwise the counters aren't asked: Linux 7.3 also counts there some of the periods by
 * which a clock's interrupt came late, and those never were samples. */
void losses_count_all(void)
{
    bool may_have_more = false;
    uint64_t total = reported;

    for (unsigned i = 0; i < recording->rings.count; i++) {
        const struct ring *ring = &recording->rings.items[i];

        may_have_more |= ring->kind == RING_SAMPLES && ring_is_at_gap(ring);
    }
    if (counts_each_event && (may_have_more || must_count)) {
        uint64_t counted = read_lost_counts();

        if (may_have_more && counted > total)
            total = counted;
    }
    settle_balances();
    count_time_between_ticks();
    count_short_lives(true);
    sender_count_lost(&lost_count, total, counts_each_event || !may_have_more);
}
