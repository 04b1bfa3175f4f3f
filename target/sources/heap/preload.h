/* Sets the command up to load the preload library, and makes the memory that we share with it. */
#pragma once

#include "target/preload/shared_heap.h"

/* The workload can write to the shared memory, so the agent keeps its own copy of what it set. */
struct preload {
    struct shared_heap *heap;
    unsigned cell_shift, stack_bytes;
};

extern struct preload preload;

/* Says why if the command can't be recorded. */
bool preload_prepare(void);
