/* The parts that are woven into others, and so can't be left out as whole files. MINIMAL=1 has its
 * own version of this table, and the compiler drops the code of a part that is false there. */
#pragma once

#include <stdbool.h>

enum {
    HAS_ALL_OPTIONS = true,     /* Of `record`. Else those of target/minimal/record_options.c. */
    HAS_ALL_EVENTS = true,      /* Else there is one event, cpu-clock. */
    HAS_FLIGHT_RECORDER = true, /* --overwrite and --trigger. */
    HAS_REQUESTS = true,        /* The desk's: frame rules, and files for --fetch. */
    HAS_TEMPLATES = true,       /* Else the records of tasks and mappings are only deflated. */
};
