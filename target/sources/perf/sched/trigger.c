#include "target/sources/perf/sched/trigger.h"

#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/sparse.h"
#include "target/files.h"
#include "target/link/flight_recorder.h"
#include "target/notice.h"
#include "target/signals.h"
#include "target/sources/session.h"

enum {
    THREADS = 512,
    /* A thread may have any of so many slots. They lie apart, since a program's ids are dense. */
    PROBES = 16,
    PROBE_STRIDE = 67,
    CYCLES_TO_ARM = 8,
    IGNORED_TOLD_MAX = 8,
    PERIOD_TOLERANCE = 4, /* A regular interval is within this fraction of the period. */
    PERIOD_SMOOTHING = 8,
};

/* Old C libraries lack these. */
enum { POLICY_DEADLINE = 6, POLICY_RESET_ON_FORK = 0x40000000 };

/* A dump waits for the end of the late cycle, but no longer than this. */
#define HANG SECOND

static SPARSE struct triggering_thread {
    uint64_t wait_start;  /* 0 unless it waits. */
    uint64_t cycle_start; /* 0 unless it is in one. */
    uint64_t last_release, period;
    uint64_t votes; /* How much longer it has waited at `idle_site` than elsewhere. */
    uint32_t id, idle_site, wait_site;
    uint8_t on_time, late, regular; /* Counts of cycles. */
    bool is_armed, is_real_time, was_ignored;
} threads[THREADS];

static bool has_real_time_thread;

static struct triggering_thread *slot_of(uint32_t id, unsigned probe)
{
    return &threads[(id + probe * PROBE_STRIDE) % THREADS];
}

static struct triggering_thread *find(uint32_t id)
{
    for (unsigned probe = 0; id && probe < PROBES; probe++)
        if (slot_of(id, probe)->id == id)
            return slot_of(id, probe);
    return NULL;
}

static uint64_t last_seen(const struct triggering_thread *thread)
{
    return MAX(thread->wait_start, thread->last_release);
}

/* Takes a free slot, or that of the unarmed thread that has been quiet longest. NULL if there is
 * neither. */
static struct triggering_thread *add(uint32_t id)
{
    static bool told;
    struct triggering_thread *best = NULL;

    for (unsigned probe = 0; probe < PROBES; probe++) {
        struct triggering_thread *slot = slot_of(id, probe);

        if (!slot->is_armed && (!best || last_seen(slot) < last_seen(best)))
            best = slot;
    }
    if (best)
        *best = (struct triggering_thread){.id = id};
    else if (!told)
        notice("no room to watch thread %u; use late=TIME,NAME", id);
    told |= !best;
    return best;
}

static void tell_of_ignoring(const struct triggering_thread *thread, const char *reason)
{
    static unsigned told;

    if (told++ < IGNORED_TOLD_MAX)
        notice("thread %u (%s) is late but doesn't trigger, since %s; late=TIME,NAME chooses it",
               thread->id, file_line("/proc/%u/comm", thread->id) ?: "gone", reason);
}

static void fire(struct triggering_thread *thread)
{
    thread->cycle_start = 0;
    if (has_real_time_thread && !thread->is_real_time) {
        if (!thread->was_ignored)
            tell_of_ignoring(thread, "it isn't real-time");
        thread->was_ignored = true;
        return;
    }
    notice("thread %u was late", thread->id);
    flight_recorder.dump_is_near = true;
    signals_dumps++;
}

static void try_to_arm(struct triggering_thread *thread)
{
    const char *wanted = session.settings.late_thread;

    if (wanted) {
        thread->is_armed = strcmp(file_line("/proc/%u/comm", thread->id) ?: "", wanted) == 0;
    } else if (thread->regular >= CYCLES_TO_ARM / 2) {
        /* musl's sched_getscheduler() does nothing. */
        long policy = syscall(SYS_sched_getscheduler, thread->id) & ~POLICY_RESET_ON_FORK;

        thread->is_armed = true;
        thread->is_real_time =
            policy == SCHED_FIFO || policy == SCHED_RR || policy == POLICY_DEADLINE;
        has_real_time_thread |= thread->is_real_time;
    }
    thread->on_time = 0;
}

/* Long cycles may be normal for it, unless it was asked for by name. */
static void take_unwatched_miss(struct triggering_thread *thread)
{
    thread->on_time /= 2;
    if (thread->was_ignored || ++thread->late < CYCLES_TO_ARM)
        return;
    thread->late = 0;
    if (session.settings.late_thread) {
        try_to_arm(thread);
    } else if (thread->regular >= CYCLES_TO_ARM / 2) {
        tell_of_ignoring(thread, "it is seldom on time");
        thread->was_ignored = true;
    }
}

static void end_cycle(struct triggering_thread *thread, uint64_t time)
{
    bool is_late = time - thread->cycle_start > session.settings.late_ns;

    thread->cycle_start = 0;
    if (thread->is_armed && is_late)
        fire(thread);
    else if (is_late)
        take_unwatched_miss(thread);
    else if (!thread->is_armed && ++thread->on_time == CYCLES_TO_ARM)
        try_to_arm(thread);
}

void trigger_note_wait(uint32_t id, uint64_t time, uint32_t site)
{
    struct triggering_thread *thread = find(id) ?: add(id);

    if (!thread)
        return;
    if (site == thread->idle_site && thread->cycle_start)
        end_cycle(thread, time);
    thread->wait_start = time;
    thread->wait_site = site;
}

/* A majority vote, by the time of each wait. */
static void vote(struct triggering_thread *thread, uint64_t length)
{
    if (thread->wait_site == thread->idle_site) {
        thread->votes += length;
    } else if (thread->votes > length) {
        thread->votes -= length;
    } else {
        thread->idle_site = thread->wait_site;
        thread->votes = thread->on_time = thread->regular = 0;
    }
    thread->votes = MIN(thread->votes, SECOND);
}

static void begin_cycle(struct triggering_thread *thread, uint64_t time)
{
    uint64_t interval = time - thread->last_release, due = thread->last_release + thread->period;
    bool was_periodic = thread->regular >= CYCLES_TO_ARM / 2;

    thread->cycle_start = was_periodic && thread->wait_start < due && due < time ? due : time;
    thread->last_release = time;
    if (MAX(time, due) - MIN(time, due) < thread->period / PERIOD_TOLERANCE) {
        thread->period += interval / PERIOD_SMOOTHING - thread->period / PERIOD_SMOOTHING;
        thread->regular += thread->regular < CYCLES_TO_ARM;
    } else if (thread->regular) {
        thread->regular--;
    } else {
        thread->period = interval;
    }
}

void trigger_note_release(uint32_t id, uint64_t time)
{
    struct triggering_thread *thread = find(id);

    if (!thread)
        return;
    /* The sample of its wait was lost, as happens when some task keeps all others waiting. */
    if (!thread->wait_start) {
        if (thread->is_armed && thread->cycle_start &&
            time - thread->cycle_start > session.settings.late_ns + thread->period)
            fire(thread);
        thread->cycle_start = 0;
        return;
    }
    if (!thread->is_armed)
        vote(thread, time - thread->wait_start);
    if (thread->wait_site == thread->idle_site)
        begin_cycle(thread, time);
    thread->wait_start = 0;
}

void trigger_note_exit(uint32_t id)
{
    struct triggering_thread *thread = find(id);

    if (thread)
        *thread = (struct triggering_thread){0};
}

void trigger_check(uint64_t now)
{
    for (struct triggering_thread *thread = threads; thread < threads + THREADS; thread++)
        if (thread->is_armed && thread->cycle_start &&
            now > thread->cycle_start + session.settings.late_ns + HANG)
            fire(thread);
}
