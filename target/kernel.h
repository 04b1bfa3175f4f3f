/* Everything that differs between kernels and boards goes through this table, so that a test can
 * play an old kernel, a broken PMU or another /sys and /proc. Failures leave their cause in errno.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "shared/perf_abi.h"

#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL

struct kernel {
    int (*open_event)(const struct perf_event_attr *attr, int task, int cpu, int group);
    int (*control)(int event, unsigned request, long argument);
    ssize_t (*read_counts)(int event, void *counts, size_t size);
    void *(*map_ring)(int event, size_t size); /* NULL on failure. */
    int (*unmap_ring)(void *ring, size_t size);
    int (*open_file)(const char *path);
    /* A descriptor of a tracefs that is mounted nowhere, and goes away with us. */
    int (*private_tracefs)(void);
    uint64_t (*now)(void);      /* Monotonic nanoseconds. */
    uint64_t (*own_time)(void); /* The CPU time that we have used, in nanoseconds. */
};

extern struct kernel kernel;

/* Yama lets only a process's ancestors trace it, and those that it names so. */
void kernel_allow_tracers_below(int process);
