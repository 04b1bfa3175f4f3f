/* Which objdump suits a CPU. */
#pragma once

#include "host/base/arena.h"
#include "host/base/cpu.h"
#include "host/base/vec.h"

struct objdump_list {
    const char **items;
    size_t count, capacity;
};

/* The programs on PATH that may do, likeliest first. The arena owns the paths. */
void toolchain_find(const struct cpu *cpu, struct objdump_list *found, struct arena *arena);
