/* Where the kernel describes its tracepoints. */
#pragma once

#include "target/events/event.h"

#define TRACEFS_ADVICE \
    "they need root and CONFIG_EVENT_TRACING; try: mount -t tracefs none /sys/kernel/tracing"

/* The folder that has one folder per system, or NULL if there is none that we may read. */
const char *tracepoint_folder(void);
/* A field of "SYSTEM/NAME", as its format declares it: "pid_t pid". */
struct raw_field tracepoint_find_field(const char *tracepoint, const char *declaration);
