/* The open events: one counter for each task, CPU and event, and when sampling, their rings. */
#pragma once

#include <poll.h>

#include "target/sources/perf/ring.h"
#include "target/targets.h"

enum { COUNTERS_MAX = 65536 };

struct counter {
    uint64_t id;        /* As the desk knows it. They rise from one counter to the next. */
    uint64_t kernel_id; /* Differs once its CPU has come online during the recording. */
    int fd;             /* -1 until its CPU is online. */
    int16_t cpu;
    uint16_t ring;
    uint8_t event;
};

struct counts {
    uint64_t value, enabled, running, id, lost;
};

static inline void counts_add(struct counts *total, const struct counts *more)
{
    total->value += more->value;
    total->enabled += more->enabled;
    total->running += more->running;
    total->lost += more->lost;
}

/* The caller fills in the first three. The arrays cost memory only as far as they are used. */
struct counters {
    struct event_list *events;
    struct targets *targets;
    uint32_t ring_sizes[RING_KINDS]; /* All 0 to count without sampling. */
    unsigned count;
    /* By event, the counts of counters that went with their CPUs. */
    struct counts retired[EVENTS_MAX + HELPER_EVENTS_MAX];
    struct rings rings;
    bool has_lean_stacks;
    struct counter items[COUNTERS_MAX];
};

/* With several CPUs, real-time tasks keep us from the rings for long only if they hold them all.
 * Then each CPU needs only this fraction of the backup samples, and of the ring for them. */
static inline unsigned counters_backup_divisor(const struct counters *counters)
{
    return counters->targets->cpu_count > 1 ? 2 : 1;
}

/* Sets the size of the rings for samples, and that of the others to match. */
void counters_size_rings(struct counters *counters, uint32_t size);
/* Opens all events, disabled, and settles for less where the kernel refuses: the events and the
 * ring sizes then say what is really used. Says why, and returns false, if that doesn't help. */
bool counters_open(struct counters *counters);
void counters_close(struct counters *counters);
/* Opens and enables the counters of a whole CPU anew, in place of those that it had. Its rings
 * must have been drained. */
bool counters_reopen(struct counters *counters, int cpu);
/* The record itself, or a copy with the ids that the desk knows, if its ring was reopened. */
const struct perf_event_header *counters_restore_ids(const struct counters *counters,
                                                     const struct ring *ring,
                                                     const struct perf_event_header *record);
/* A command's counters start by themselves, when it is executed. */
void counters_enable(const struct counters *counters, enum ring_kind kind);
void counters_disable(const struct counters *counters);
bool counters_is_paused(const struct counters *counters, const struct evsel *event);
/* Turns each counter on, or off if its event is paused. */
void counters_follow_pauses(const struct counters *counters);
bool counters_read(const struct counters *counters, const struct counter *counter,
                   struct counts *counts);
/* Whether an event has a counter for each CPU, and not one that follows a task everywhere. */
bool counters_are_per_cpu(const struct counters *counters);
/* The id of an event's first counter. */
uint64_t counters_first_id(const struct counters *counters, unsigned event);
/* The event of a sample. */
unsigned counters_event_of_id(const struct counters *counters, uint64_t id);
unsigned counters_event_of(const struct counters *counters, const struct sample_start *sample);

/* Fills in one entry for each ring. Pass the same entries again after each poll: a counter whose
 * task has ended would wake us without end, so another of that ring takes its place. */
void counters_watch(struct counters *counters, struct pollfd *fds);
