/* What this kernel can do and lets us do, found by trying. Vendors backport and leave out features
 * freely, so the version says nothing. */
#pragma once

#include <stdbool.h>

#include "target/kernel.h"

#define PARANOID_SYSCTL "kernel.perf_event_paranoid"

enum feature {
    FEATURE_KERNEL, /* Counting in the kernel is permitted. */
    FEATURE_DUMMY,
    FEATURE_MMAP2,
    FEATURE_COMM_EXEC,
    FEATURE_LOST_COUNT,
    FEATURE_STACK_COPIES,
    FEATURE_SWITCH_RECORDS,
    FEATURE_INHERITED_READS,
    FEATURE_CLOCK_CHOICE,
    FEATURE_KERNEL_CHAINS, /* A call chain can stop at user space. */
    FEATURE_DATA_SOURCES,  /* And weights. */
};

/* Says why, and returns false, if no event at all can be opened. */
bool features_usable(void);
/* 0 if one can, and else the errno. */
int features_refusal(void);
bool features_have(enum feature feature);
/* Whether we may watch that task, or with -1 that CPU, at all. */
bool features_may_watch(int task, int cpu);
/* Opens an event and closes it again. */
bool features_accepts(const struct perf_event_attr *attr, int task, int cpu);
/* Asks for the user registers that an unwinder can need, and for `bytes` of stack. */
void features_ask_for_stack(struct perf_event_attr *attr, uint32_t bytes);
/* A number under /proc/sys/kernel. */
int features_sysctl(const char *name, int fallback);
int features_paranoia(void);
/* The nanoseconds between the kernel's ticks if its timers fire only at those, and else 0. */
uint32_t features_timer_tick(void);
