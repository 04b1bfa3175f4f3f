/* What the agent adds to the kernel's records, so that no time goes missing. Both are valid records
 * to any reader of perf.data. docs/off-cpu.md and docs/stream.md say how they are used. */
#pragma once

#include <stdint.h>

/* A sample with this address, no CPU mode and the thread -1 has the weight of samples that are
 * gone. */
#define UNKNOWN_WEIGHT_ADDRESS 1

enum run_state { THREAD_BLOCKED, THREAD_PREEMPTED, THREAD_RUNNING, THREAD_STATES };

enum thread_time_kind {
    /* The time belongs to the stack of the thread's last sample: of its timer if it was running,
     * and else of the event `off-cpu`. */
    THREAD_TIME_SAMPLED,
    THREAD_TIME_UNSAMPLED, /* Its stack is unknown. */
    THREAD_TIME_GOES_ON,   /* No time. The thread is in this state, and SWITCH records follow. */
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
