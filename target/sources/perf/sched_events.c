#include "target/sources/perf/sched_events.h"

#include <string.h>

#include "shared/sched_events.h"
#include "target/events/tracepoint.h"
#include "target/files.h"
#include "target/notice.h"
#include "target/sources/perf/features.h"

/* A thread that could run on has the state 0, perhaps with a flag for preemption above these bits.
 */
#define BLOCKS "prev_state > 0 && prev_state < 256"

static const struct {
    const char *tracepoint, *name;
    enum sched_role role;
} interrupts[] = {
    {"irq:irq_handler_entry", SCHED_HARDIRQ_NAME, SCHED_HARDIRQ_ENTRY},
    {"irq:irq_handler_exit", NULL, SCHED_HARDIRQ_EXIT},
    {"irq:softirq_entry", SCHED_SOFTIRQ_NAME, SCHED_SOFTIRQ_ENTRY},
    {"irq:softirq_exit", NULL, SCHED_SOFTIRQ_EXIT},
#if defined __i386__ || defined __x86_64__
    /* Here the timer's interrupt has no handler of the usual kind. */
    {"irq_vectors:local_timer_entry", SCHED_TIMER_IRQ_NAME, SCHED_HARDIRQ_ENTRY},
    {"irq_vectors:local_timer_exit", NULL, SCHED_HARDIRQ_EXIT},
#endif
};

static bool exists(const char *tracepoint)
{
    const char *folder = tracepoint_folder(), *colon = strchr(tracepoint, ':');

    return folder &&
           file_line("%s/%.*s/%s/id", folder, (int)(colon - tracepoint), tracepoint, colon + 1);
}

static bool add(struct event_list *events, const char *text, const char *name, enum sched_role role)
{
    struct evsel *event = &events->items[events->count];

    if (!event_list_parse(events, text))
        return false;
    if (name)
        say_into(event->name, sizeof event->name, "%s", name);
    event->sched = role;
    event->ring = role == SCHED_WAIT ? RING_SAMPLES : RING_SWITCHES;
    event->attr.sample_period = 1;
    return true;
}

static bool add_tracepoints(struct event_list *events)
{
    /* The older one may fire on the woken thread's CPU, far from the waker. */
    const char *wakeup = exists("sched:sched_waking") ? "sched:sched_waking" : "sched:sched_wakeup";

    if (!add(events, "sched:sched_switch", SCHED_WAIT_NAME, SCHED_WAIT))
        return false;
    events->items[events->count - 1].filter = BLOCKS;
    if (!add(events, "sched:sched_switch", NULL, SCHED_SWITCH) ||
        !add(events, wakeup, NULL, SCHED_WAKEUP) ||
        !add(events, "sched:sched_wakeup_new", NULL, SCHED_SWITCH))
        return false;
    for (unsigned i = 0; i < sizeof interrupts / sizeof *interrupts; i++)
        if (exists(interrupts[i].tracepoint) &&
            !add(events, interrupts[i].tracepoint, interrupts[i].name, interrupts[i].role))
            return false;
    return true;
}

bool sched_events_add(struct event_list *events)
{
    if (!event_list_timer(events) && !event_list_parse(events, "cpu-clock"))
        return false;
    /* The switches say when a CPU is idle. */
    for (unsigned i = 0; i < events->count; i++)
        events->items[i].attr.exclude_idle = event_is_clock(&events->items[i]);
    if (exists("sched:sched_switch"))
        return add_tracepoints(events);
    if (!features_have(FEATURE_SWITCH_RECORDS))
        return say("--sched needs Linux 4.3, or tracepoints; " TRACEFS_ADVICE);
    notice("without tracepoints, wake-ups, priorities and interrupts are unknown; " TRACEFS_ADVICE);
    return add(events, "cs", SCHED_WAIT_NAME, SCHED_WAIT);
}

bool sched_events_need_records(const struct event_list *events)
{
    return events->items[events->count - 1].sched == SCHED_WAIT;
}
