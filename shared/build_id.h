/* The identity of an ELF file's build, from its NT_GNU_BUILD_ID note. */
#pragma once

#include <stdint.h>

enum { BUILD_ID_MAX = 20 };

/* A longer id is cut to BUILD_ID_MAX, as in perf.data. Unused bytes are zero. */
struct build_id {
    uint8_t size; /* 0 if there is none. */
    uint8_t bytes[BUILD_ID_MAX];
};
