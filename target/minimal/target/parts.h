/* Stands in for target/parts.h, by the order of the include path. */
#pragma once

#include <stdbool.h>

enum {
    HAS_ALL_OPTIONS = false,
    HAS_ALL_EVENTS = false,
    HAS_FLIGHT_RECORDER = false,
    HAS_REQUESTS = false,
    HAS_TEMPLATES = false,
};
