/* What to do when the kernel says no: ask for less and say so, or explain the fix. */
#pragma once

#include "target/sources/perf/counters.h"

#define SILENT_PMU "the PMU counts but delivers no samples (check its interrupt in the device tree)"

struct attempt {
    struct evsel *event;
    int task, cpu;
    bool in_group; /* As a member. */
    bool for_ring; /* The event was opened, and its ring is at fault. */
    bool for_filter;
    int error;
};

/* True if something was changed that makes another try worthwhile. Else it has said why not. */
bool fallback_after_failure(struct counters *counters, const struct attempt *attempt);
/* For a hardware event that can't sample: the default one becomes cpu-clock, and any other fails.
 */
bool fallback_without_pmu(struct evsel *event, const char *reason);
/* Lowers a clock's rate to what the kernel's limit and its timers allow. It would open at any
 * period, and then fire less often than its samples say. */
void fallback_fit_clock_rate(struct evsel *event);
/* Why a hardware event can't sample, by the error it gave. */
const char *fallback_pmu_reason(int error);
/* Keeps events to user space if the kernel is forbidden. Those that happen only in the kernel are
 * then refused, or with `counting` marked unavailable. */
bool fallback_respect_paranoia(struct event_list *events, bool counting);
/* The least ring that holds two of that event's samples. */
uint32_t fallback_least_ring(const struct evsel *event);
