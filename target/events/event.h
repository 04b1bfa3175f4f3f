/* Events as the user names them, and what each name means on this board. */
#pragma once

#include "target/cpu_list.h"
#include "target/kernel.h"
#include "target/parts.h"

enum {
    EVENTS_MAX = 32,
    HELPER_EVENTS_MAX = 3,
    EVENT_NAME_SIZE = 160,
    CORE_PMUS_MAX = 4,
};

/* A full ring drops records of every type, so those that must not be lost have their own. The
 * backup ring has a few small samples, which stand in for those that a full ring drops. */
enum ring_kind { RING_SAMPLES, RING_TRACKING, RING_SWITCHES, RING_BACKUP, RING_KINDS };

/* An event's part in --kmem. */
enum kmem_role { KMEM_NONE, KMEM_FREE, KMEM_SLAB_ALLOCATION, KMEM_PAGE_ALLOCATION };

/* The desk pairs up the samples of --lock and --probe, so none of them is thinned. */
enum pair_role { PAIR_NONE, PAIR_OPENS, PAIR_CLOSES };

/* An event's part in --sched. Those after SCHED_WAIT have no stacks. */
enum sched_role {
    SCHED_NONE,
    SCHED_WAIT,
    SCHED_SWITCH, /* Or any other that is only passed on. */
    SCHED_WAKEUP,
    SCHED_HARDIRQ_ENTRY,
    SCHED_HARDIRQ_EXIT,
    SCHED_SOFTIRQ_ENTRY,
    SCHED_SOFTIRQ_EXIT,
};

/* Where a tracepoint's data has a field, in bytes. The size is 0 if it has none. */
struct raw_field {
    uint8_t offset, size;
};

/* What an event is called on one kind of core of a big.LITTLE system. */
struct core_code {
    uint32_t type;
    uint64_t config;
};

struct evsel {
    uint8_t leader; /* Its own index, unless it is a member of a group. */
    uint8_t ring;   /* enum ring_kind */
    uint8_t owner;  /* Its own index; of a helper, the event that its records are filed under. */
    uint8_t kmem;   /* enum kmem_role */
    uint8_t pair;   /* enum pair_role */
    uint8_t sched;  /* enum sched_role */
    struct raw_field call_site;
    const char *filter; /* Of a tracepoint, or NULL. */
    bool is_default, has_default_rate, privilege_named, inherit_named;
    bool is_paused;          /* By -D or --control. */
    bool reads_group;        /* :S */
    uint32_t changed_period; /* Of a clock, whose samples still give the one that it began with. */
    bool lacks_period;       /* The kernel's samples come without it, and we put it in. */
    bool lacks_kernel_addresses; /* Its samples say only that they are in the kernel. */
    bool unavailable;            /* To `ptarget stat`, which goes on without it. */
    bool per_core;               /* `cores` is valid. */
    bool confined;               /* `cpus` is valid. */
    uint32_t tick; /* Of a clock that fires at each tick of the kernel: its samples' period. */
    struct perf_event_attr attr;
    struct core_code cores[CORE_PMUS_MAX];
    struct cpu_list cpus;
    char name[EVENT_NAME_SIZE];
    char tracepoint[EVENT_NAME_SIZE]; /* "system/name", or "". */
};

/* Helpers follow the events proper. The desk never hears of them: what they ask the kernel for is
 * filed under their owners. */
struct event_list {
    unsigned count, helper_count;
    struct evsel items[EVENTS_MAX + HELPER_EVENTS_MAX];
};

/* Adds the events of one -e. Says what is wrong, and returns false, if it can't. */
bool event_list_parse(struct event_list *list, const char *text);
/* Adds one tracepoint, of which every hit is sampled. */
bool event_list_add_paired(struct event_list *list, const char *name, enum pair_role role);
/* Gives a filter, which may be NULL, to the tracepoints from `first` on that have none. Says so,
 * and returns false, if there are none. */
bool event_list_filter(struct event_list *list, unsigned first, const char *filter);

/* The names that the kernel itself defines: hardware, software and cache events, and rNNN. */
bool event_name_resolve(const char *name, struct perf_event_attr *attr);
/* Calls `visit` for each of them but rNNN. `alias` may be "". */
void event_name_each(void (*visit)(const char *name, const char *alias));

static inline bool event_is_software(const struct evsel *event, unsigned config)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

static inline bool event_is_clock(const struct evsel *event)
{
    return !HAS_ALL_EVENTS || (event->attr.type == PERF_TYPE_SOFTWARE &&
                               event->attr.config <= PERF_COUNT_SW_TASK_CLOCK);
}

/* What places time among stacks: a clock, or else cycles. NULL if there is neither. */
const struct evsel *event_list_timer(const struct event_list *list);

/* A clock's period in nanoseconds. */
static inline uint64_t event_clock_period(const struct evsel *event)
{
    if (event->tick)
        return event->tick;
    return event->attr.freq ? SECOND / event->attr.sample_freq : event->attr.sample_period;
}

/* Whether its samples end what those of another event began. */
static inline bool event_closes(const struct evsel *event)
{
    return HAS_ALL_EVENTS && (event->kmem == KMEM_FREE || event->pair == PAIR_CLOSES);
}

static inline bool event_is_hardware(const struct evsel *event)
{
    return HAS_ALL_EVENTS && event->attr.type != PERF_TYPE_SOFTWARE &&
           event->attr.type != PERF_TYPE_TRACEPOINT;
}
