/* The records with which perf stat record stores counts in a perf.data. */
#pragma once

#include "shared/perf_abi.h"

enum { RECORD_THREAD_MAP = 73, RECORD_CPU_MAP, RECORD_STAT = 76, RECORD_STAT_ROUND };
enum { STAT_ROUND_INTERVAL, STAT_ROUND_FINAL };

/* One counter, since the start. An event that isn't supported has none. */
struct stat_record {
    struct perf_event_header header;
    uint64_t id;
    uint32_t cpu, thread;
    uint64_t value, enabled, running;
};

/* It follows each reading of all counters. */
struct stat_round_record {
    struct perf_event_header header;
    uint64_t kind, elapsed;
};
