/* Where the kernel describes its tracepoints. */
#pragma once

#include "target/events/event.h"

#define TRACEFS_ADVICE \
    "they need root and CONFIG_EVENT_TRACING; try: mount -t tracefs none /sys/kernel/tracing"

/* The folder that has one folder per system, or NULL if there is none that we may read. */
const char *tracepoint_folder(void);
/* The field "call_site" of "SYSTEM/NAME", in which the allocators give their caller's address. */
struct raw_field tracepoint_call_site(const char *tracepoint);
