/* The open events: one counter for each task, CPU and event, and when sampling, their rings. */
#pragma once

#include <poll.h>

#include "target/counters/ring.h"
#include "target/counters/targets.h"

enum { COUNTERS_MAX = 65536 };

struct counter {
    uint64_t id; /* The kernel hands them out in rising order. */
    int fd;
    uint16_t ring;
    uint8_t event;
};

struct counts {
    uint64_t value, enabled, running, id, lost;
};

/* The caller fills in the first three. The arrays cost memory only as far as they are used. */
struct counters {
    struct event_list *events;
    struct targets *targets;
    uint32_t ring_sizes[RING_KINDS]; /* All 0 to count without sampling. */
    unsigned count;
    struct rings rings;
    struct counter items[COUNTERS_MAX];
};

/* Sets the size of the rings for samples, and that of the others to match. */
void counters_size_rings(struct counters *counters, uint32_t size);
/* Opens all events, disabled, and settles for less where the kernel refuses: the events and the
 * ring sizes then say what is really used. Says why, and returns false, if that doesn't help. */
bool counters_open(struct counters *counters);
void counters_close(struct counters *counters);
/* A command's counters start by themselves, when it is executed. */
void counters_enable(const struct counters *counters, enum ring_kind kind);
void counters_disable(const struct counters *counters);
bool counters_read(const struct counters *counters, const struct counter *counter,
                   struct counts *counts);
/* Whether an event has a counter for each CPU, and not one that follows a task everywhere. */
bool counters_are_per_cpu(const struct counters *counters);
/* The event of a sample. */
unsigned counters_event_of(const struct counters *counters, const struct sample_start *sample);

/* Fills in one entry for each ring. Pass the same entries again after each poll: a counter whose
 * task has ended would wake us without end, so another of that ring takes its place. */
void counters_watch(struct counters *counters, struct pollfd *fds);
