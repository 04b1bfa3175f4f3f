/* What the agent adds to the kernel's records, so that no time goes missing. All of it is valid
 * to any reader of perf.data. docs/perf-data.md has the bytes. */
#pragma once

#include <stdint.h>

/* A sample with this address, no CPU mode and the thread -1 has the weight of samples that are
 * gone. */
#define UNKNOWN_WEIGHT_ADDRESS 1
/* In kernel mode, this address stands for all of the kernel. */
#define KERNEL_TIME_ADDRESS 2

/* In a sample's `misc`, where the kernel has no flags. Bits 7 and 8 are taken by
 * host/perfdata/record.h. */
enum {
    MISC_FRAME_RULES = 1 << 6,    /* It is lean, and a walk has chosen its words. */
    MISC_FRAME_CHAIN = 1 << 9,    /* It is lean, and yet has the kernel's chain of user frames. */
    MISC_BACKUP_SAMPLE = 1 << 10, /* It stands in for lost ones, and has a short copy. */
    MISC_SNAPSHOT = 1 << 11,      /* It was made from /proc, and has only two registers. */
};

enum run_state { THREAD_BLOCKED, THREAD_PREEMPTED, THREAD_RUNNING, THREAD_STATES };

enum thread_time_kind {
    /* The time belongs to the stack of the thread's last sample: of its timer if it was running,
     * and else of the event `off-cpu`. */
    THREAD_TIME_SAMPLED,
    /* Its stack is unknown. With THREAD_STATES and no time, the agent has no room for the thread.
     */
    THREAD_TIME_UNSAMPLED,
    /* The thread is in this state, and SWITCH records follow. A time is no account: it says that a
     * wait is restated, and how long ago the last record of it was. */
    THREAD_TIME_GOES_ON,
    /* The time is the thread's whole life within the recording, or 0. If there is a state, and not
     * THREAD_STATES, what its SWITCH records left open lasts until here. */
    THREAD_TIME_ENDS,
};

/* The body of a PERF_RECORD_SWITCH, which from the kernel has none. After any kind but GOES_ON,
 * only such records tell of the thread's time. */
struct thread_time {
    uint64_t nanoseconds;
    uint32_t state, kind;
};
