/* The numbers of the perf.data format, and the limits on what is read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shared/perf_abi.h"

/* "PERFILE2", as a 64-bit word in the file's byte order. */
#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550)
/* Up to perf 3.3, the same bytes in either order. What follows them is laid out as it is today. */
#define PERFDATA_OLD_MAGIC "PERFFILE"

enum {
    FILE_HEADER_SIZE = 104,
    PIPE_HEADER_SIZE = 16,
    RECORD_HEADER_SIZE = 8,
    SECTION_SIZE = 16,       /* An offset and a size. */
    ATTR_WRITTEN_SIZE = 128, /* perf 6.1 refuses longer attributes. */
    STRING_ALIGNMENT = 64,
    USUAL_PAGE_SIZE = 4096, /* For a file that doesn't say. */
};

enum {
    EVENTS_MAX = 4096,
    EVENT_IDS_MAX = 1 << 22,
    ATTR_SIZE_MAX = 4096,
    SECTION_SIZE_MAX = 256 << 20, /* Of a section that is parsed; lean stacks have no limit. */
    INFLATION_MAX = 10000,        /* Times the compressed size, */
    INFLATION_GRACE = 64 << 20,   /* beyond this many bytes. */
    ZSTD_WINDOW_LOG_MAX = 27,
};

/* Records that the recorder makes, not the kernel. */
enum {
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE,
    RECORD_TRACING_DATA,
    RECORD_BUILD_ID,
    RECORD_FINISHED_ROUND,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED,
    RECORD_COMPRESSED2 = 83,
    RECORD_FIRST_OF_RECORDER = RECORD_ATTR,
};

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID,
    FEATURE_HOSTNAME,
    FEATURE_OS_RELEASE,
    FEATURE_VERSION,
    FEATURE_ARCH,
    FEATURE_CPU_COUNTS,
    FEATURE_CPU_DESCRIPTION,
    FEATURE_CPU_ID,
    FEATURE_MEMORY,
    FEATURE_COMMAND_LINE,
    FEATURE_EVENT_DESCRIPTIONS,
    FEATURE_NUMA_TOPOLOGY = 14,
    FEATURE_GROUPS = 17,
    FEATURE_CACHES = 20,
    FEATURE_SAMPLE_TIME,
    FEATURE_MEMORY_TOPOLOGY,
    FEATURE_DIRECTORY = 24,
    FEATURE_SIMPLEPERF_FILE = 128,
    FEATURE_SIMPLEPERF_FILE2 = 132,
    FEATURE_HIPERF_SYMBOLS = 192,
    FEATURE_PTARGET = 250,
    FEATURES = 256,
};

static inline bool feature_is_set(const uint64_t features[static FEATURES / 64], unsigned feature)
{
    return features[feature / 64] >> feature % 64 & 1;
}

static inline void feature_set(uint64_t features[static FEATURES / 64], unsigned feature)
{
    features[feature / 64] |= UINT64_C(1) << feature % 64;
}

/* perf's name, as in "MMAP2"; NULL for a number that has none. */
const char *record_type_name(uint32_t type);
