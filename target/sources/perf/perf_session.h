/* The session's perf events, which `record` samples and `stat` counts. */
#pragma once

#include "target/sources/perf/hotplug.h"

struct perf_session {
    struct counters counters;
    struct hotplug hotplug;
};

/* There is one, and it is too large for a stack. */
extern struct perf_session perf_session;

/* Gives the counters the session's events and targets, so that they can be opened. */
void perf_session_init(void);
/* Enables all counters but those of tasks and mappings, and follows the CPUs from now on. */
void perf_session_start(void);
void perf_session_stop(void);
