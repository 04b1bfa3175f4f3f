/* Code that the kernel makes while we record, such as BPF programs. */
#pragma once

#include "target/sources/perf/counters.h"

/* Has the rings of tasks and mappings get KSYMBOL records too, where the kernel allows. */
void kernel_code_watch(const struct counters *counters);
void kernel_code_close(void);
/* Such a record. */
void kernel_code_take(const struct perf_event_header *record);
