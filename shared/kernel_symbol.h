/* A function of the board's kernel. Only those that were hit travel, so each has its size. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct kernel_symbol {
    uint64_t start, size;
    const char *name;
    const char *module; /* Without brackets; "" in the kernel proper. */
    uint32_t stamp;     /* Of the one loading of the module that it is of; else STAMP_NONE. */
};

/* kallsyms lists the code that the kernel generates as if it were in modules of these names. */
static inline bool kernel_symbol_is_generated(const char *module)
{
    return strcmp(module, "bpf") == 0 || strncmp(module, "__builtin__", 11) == 0;
}
