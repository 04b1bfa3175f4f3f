/* A function of the board's kernel. Only those that were hit travel, so each has its size. */
#pragma once

#include <stdint.h>

struct kernel_symbol {
    uint64_t start, size;
    const char *name;
    const char *module; /* Without brackets; "" in the kernel proper. */
};
