/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
#pragma once

#include <stdint.h>

#include "shared/perf_abi.h"

struct task_record {
    struct perf_event_header header;
    uint32_t process, parent_process, thread, parent_thread;
};
