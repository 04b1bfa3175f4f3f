#include "host/perfdata/format.h"

#include "host/base/memory.h"

/* clang-format off */
static const char *const record_types[] = {
    [PERF_RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
    "SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE",
    "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID",
    "CALLCHAIN_DEFERRED",
    [RECORD_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
    "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT",
    "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT",
    "COMPRESSED2", "BPF_METADATA",
};
/* clang-format on */

const char *record_type_name(uint32_t type)
{
    return type < COUNT_OF(record_types) ? record_types[type] : NULL;
}
