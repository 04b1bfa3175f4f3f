/* Where the kernel describes its tracepoints. */
#pragma once

#define TRACEFS_ADVICE \
    "they need root and CONFIG_EVENT_TRACING; try: mount -t tracefs none /sys/kernel/tracing"

/* The folder that has one folder per system, or NULL if there is none that we may read. */
const char *tracepoint_folder(void);
