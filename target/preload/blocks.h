/* The sampled blocks of this process: enters them with their stacks, and finds them again when they
 * are released. All of it needs `queue_heap`, and none of it changes errno. */
#pragma once

#include "target/preload/queue.h"

#pragma GCC visibility push(hidden)

/* The registers of the function that called the allocator, as they will be when that returns. So no
 * frame of ours is in a stack, and the desk doesn't need this library's file. */
struct allocator_call {
    uintptr_t pc, sp, frame_pointers[2];
};

struct new_block {
    uintptr_t address;
    size_t weight, mapped;
    unsigned kind;
    /* When the block that it replaces was released, so that no moment has neither; or 0. */
    uint32_t ticks;
};

/* Forked processes allocate at the same addresses, so the hash takes in the pid. A leak's
 * blocks are evenly spaced, and one multiplication would crowd those into a few homes. */
static inline unsigned blocks_home(uintptr_t address)
{
    uint32_t hash = ((uint32_t)address + queue_process) * 0x9e3779b9U;

    return (hash ^ hash >> 15) * 0x9e3779b9U >> (32 - HEAP_SLOT_BITS);
}

static inline bool blocks_may_have(const void *block)
{
    return HEAP_READ(queue_heap->homes[blocks_home((uintptr_t)block)]);
}

/* It may be thinned out, if the agent is behind or the table or the line is full. */
void blocks_add(struct new_block block, const struct allocator_call *call);

/* Takes a block out of the table, before the allocator can give its address to another thread.
 * Returns its slot, or NO_SLOT if it wasn't sampled. One of the next two must follow. */
int blocks_claim(const void *block);
uint32_t blocks_release(int index); /* Returns its time, or 0 for NO_SLOT. */
void blocks_restore(int index, const void *block);

/* Releases the mappings in a range, and enters what is left of them. Returns the time of the last
 * release, or 0 if there was none. */
uint32_t blocks_unmap(uintptr_t start, size_t length, const struct allocator_call *call);

#pragma GCC visibility pop
