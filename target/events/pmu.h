/* The PMUs that sysfs describes: their types, terms and named events. */
#pragma once

#include "target/events/event.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum { PMU_NAME_SIZE = 64 };

/* The PMU of one kind of core. */
struct core_pmu {
    uint32_t type;
    struct cpu_list cpus;
    char name[PMU_NAME_SIZE];
};

/* Only PMUs that list their CPUs, as ARM's do. A big.LITTLE system has two or more. */
struct core_pmus {
    unsigned count;
    struct core_pmu items[CORE_PMUS_MAX];
};

/* As last scanned. */
extern struct core_pmus core_pmus;

void pmu_scan_cores(void);
/* Sets the event's type, and the CPUs that can count it. False if there is no such PMU. */
bool pmu_select(const char *pmu, struct evsel *event);
/* Each is false if the PMU has no such term or event, or if a value doesn't fit its field. */
bool pmu_set_term(const char *pmu, const char *term, uint64_t value, struct perf_event_attr *attr);
bool pmu_set_named(const char *pmu, const char *name, struct perf_event_attr *attr);
/* Looks for a named event in every PMU, the cores' first. */
bool pmu_find_named(const char *name, struct evsel *event);
/* Gives a generic or raw event its code for each kind of core, where there are several. */
void pmu_spread_over_cores(struct evsel *event);

/* Splits the first `name[=value]` off a comma-separated list, in place. `*value` may be NULL. */
char *pmu_take_term(char **terms, char **value);
