/* Follows CPUs that come online, or go and return. A task's counters are open on every CPU from the
 * start, but those of a whole CPU end when it goes offline, and have to be opened again. */
#pragma once

#include "target/sources/perf/counters.h"

/* A zeroed one follows nothing. */
struct hotplug {
    struct counters *counters;
    int uevents;                /* The kernel's netlink socket, or -1. */
    uint64_t next_check;        /* For kernels and containers that send no uevents. */
    uint64_t enabled[CPUS_MAX]; /* How long each CPU's counters had been, at the last check. */
};

/* Call it just before the counters are enabled. */
void hotplug_start(struct hotplug *hotplug, struct counters *counters);
void hotplug_stop(struct hotplug *hotplug);
struct pollfd hotplug_poll(const struct hotplug *hotplug);
/* When hotplug_follow() is next due, by kernel.now(); UINT64_MAX for never. */
uint64_t hotplug_next_check(const struct hotplug *hotplug);
/* Call it with the rings drained. True if some CPU had been running unwatched. */
bool hotplug_follow(struct hotplug *hotplug, bool has_uevents);
