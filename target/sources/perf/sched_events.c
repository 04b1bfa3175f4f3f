#include "target/sources/perf/sched_events.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/sched_events.h"
#include "target/events/tracepoint.h"
#include "target/files.h"
#include "target/notice.h"
#include "target/sources/perf/features.h"

/* A thread that could run on has the state 0, perhaps with a flag for preemption above these bits.
 */
#define BLOCKS "prev_state > 0 && prev_state < 256"

/* Most real-time threads are woken by the timer's interrupt, and would wait for the record of its
 * exit. So that is left out where the flags say that a switch is due (4, on some CPUs with 32) and
 * that nothing but a hard interrupt is under way (9). The clock's samples show if it goes on for
 * long. An idle CPU has no such samples, and keeps its exits. Old kernels can't test single bits.
 */
#define NO_SWITCH_IS_DUE "(common_flags != 13 && common_flags != 45) || common_pid == 0"

enum { TIMER_IRQS_MAX = 4 };

/* What drivers call the interrupts of the kernel's clock events. Any other keeps all its exits. */
static const char *const timer_names[] = {"timer", "Timer", "_tick", "clockevent", "twd"};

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

static bool names_timer(const char *line)
{
    for (unsigned i = 0; i < sizeof timer_names / sizeof *timer_names; i++)
        if (strstr(line, timer_names[i]))
            return true;
    return false;
}

/* The filter for a tracepoint of hard interrupts' exits. NULL if it needs none. */
static const char *choose_exit_filter(const char *tracepoint)
{
    static char filter[sizeof NO_SWITCH_IS_DUE + TIMER_IRQS_MAX * sizeof " && irq != 1000000000"];
    struct reader lines = {0};
    unsigned count = 0;

    if (strstr(tracepoint, "local_timer"))
        return NO_SWITCH_IS_DUE;
    strcpy(filter, NO_SWITCH_IS_DUE " || (");
    reader_open(&lines, "/proc/interrupts");
    for (char *line; (line = reader_line(&lines));) {
        size_t length = strlen(filter);

        line += strspn(line, " ");
        if (isdigit(*line) && count < TIMER_IRQS_MAX && names_timer(line))
            say_into(filter + length, sizeof filter - length, "%sirq != %u", count++ ? " && " : "",
                     (unsigned)text_take_number(&line, 10));
    }
    return count ? strcat(filter, ")") : NULL;
}

/* Tracepoints give a thread's id in that one, and samples in ours. */
static bool is_in_first_pid_namespace(void)
{
    const ino_t first = 0xeffffffc; /* Since Linux 3.8, which also brought the file. */
    struct stat status = {.st_ino = first};
    int file = file_open("/proc/self/ns/pid");

    fstat(file, &status);
    close(file);
    return status.st_ino == first;
}

static bool add_tracepoints(struct event_list *events)
{
    bool has_clock = event_is_clock(event_list_timer(events));
    /* The older one may fire on the woken thread's CPU, far from the waker. */
    const char *wakeup = exists("sched:sched_waking") ? "sched:sched_waking" : "sched:sched_wakeup";

    if (!is_in_first_pid_namespace())
        return say("--sched can't tell threads apart from within a PID namespace; run the agent "
                   "outside the container");
    if (!add(events, "sched:sched_switch", SCHED_WAIT_NAME, SCHED_WAIT))
        return false;
    events->items[events->count - 1].filter = BLOCKS;
    if (!add(events, "sched:sched_switch", NULL, SCHED_SWITCH) ||
        !add(events, wakeup, NULL, SCHED_WAKEUP) ||
        !add(events, "sched:sched_wakeup_new", NULL, SCHED_SWITCH))
        return false;
    for (unsigned i = 0; i < sizeof interrupts / sizeof *interrupts; i++) {
        const char *tracepoint = interrupts[i].tracepoint;

        if (!exists(tracepoint))
            continue;
        if (!add(events, tracepoint, interrupts[i].name, interrupts[i].role))
            return false;
        if (interrupts[i].role == SCHED_HARDIRQ_EXIT && has_clock)
            events->items[events->count - 1].filter = choose_exit_filter(tracepoint);
    }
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
