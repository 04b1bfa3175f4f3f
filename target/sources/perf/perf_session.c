#include "target/sources/perf/perf_session.h"

#include "shared/sparse.h"
#include "target/sources/session.h"

SPARSE struct perf_session perf_session;

void perf_session_init(void)
{
    perf_session.counters.events = &session.events;
    perf_session.counters.targets = &session.targets;
}

void perf_session_start(void)
{
    hotplug_start(&perf_session.hotplug, &perf_session.counters);
    counters_enable(&perf_session.counters, RING_SWITCHES);
    counters_enable(&perf_session.counters, RING_BACKUP);
    counters_enable(&perf_session.counters, RING_SAMPLES);
}

void perf_session_stop(void)
{
    counters_disable(&perf_session.counters);
    hotplug_stop(&perf_session.hotplug);
}
