/* The memory that the agent shares with the preload library in every process of the workload. It
 * has no lock, so a process may be stopped or killed at any instruction without holding up others.
 *
 * A sampled block has a slot from its allocation until the agent has sent its release. The slot
 * itself is the message for both, so a release never needs room and can't be lost. Stacks and
 * other long contents lie in cells, which the agent frees as soon as it has sent them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "shared/heap_record.h"

/* Its value is a link in /proc to a file whose name holds HEAP_FILE_NAME. */
#define HEAP_VARIABLE "PTARGET_HEAP="
#define HEAP_FILE_NAME "ptarget-heap"

enum {
    HEAP_VERSION = 2,
    HEAP_CELL_WORDS = 16, /* Of 32 cells each. A message's cells are adjacent, within one word. */
    HEAP_CELLS = 32 * HEAP_CELL_WORDS,
    HEAP_PROBES = 32,
    HEAP_TICK_SHIFT = 10,
    HEAP_ATTACHED_KEPT = 256,
    HEAP_THRESHOLD_MAX = 1 << 30,
};

/* In `addresses`, beside those of live blocks. Whoever makes a slot busy owns it. */
enum { SLOT_FREE, SLOT_BUSY };

/* A slot holds one of these, or else a block: HEAP_ALLOCATED with its flags. The first three have
 * the process's mappings in their cells, as lines of /proc/self/maps. */
enum {
    SLOT_BEGAN = HEAP_PROCESS_BEGAN,
    SLOT_EXITING = HEAP_PROCESS_EXITING,
    SLOT_UNLOADING = HEAP_KINDS, /* dlclose() is about to unmap some of them. */
    /* With a `weight` of 1, the process is starting the program that its cells name, and SLOT_BEGAN
       follows if that loads the library. With 0, there is no such program to wait for any more. */
    SLOT_EXECUTING,
    SLOT_UNCOVERED, /* `weight` is the reason. */
};

/* A slot's two messages. One is named by twice the slot's number, plus this, plus 1. */
enum { MESSAGE_FILLED, MESSAGE_RELEASED };

struct heap_slot {
    size_t weight;
    size_t mapped; /* The length of a mapping; 0 for any other block. */
    uintptr_t pc, sp;
    uint32_t process, thread;
    uint32_t ticks[2];   /* Of each message; see heap_ticks(). */
    uint16_t earlier[2]; /* Of each message: the one before it in the queue, or 0. */
    uint16_t size;       /* Of its contents, in bytes. Without any, it has no cells. */
    uint16_t first_cell;
    uint16_t home, link; /* Of a live block, with `probe`: where it is in the hash table. */
    uint8_t probe, kind;
};

/* Contents open with this. A block's stack follows, from `sp` upwards. */
struct heap_contents {
    char name[16]; /* The thread's. */
    uintptr_t frame_pointers[2];
    char bytes[];
};

struct shared_heap {
    uint32_t version, word_size;
    uint32_t agent, clock, interval, stack_bytes, cell_shift;
    /* The agent raises it to get fewer samples. Each then stands for at least this many bytes. */
    uint32_t threshold;
    uint32_t is_stopped;

    _Alignas(64) uint32_t latest; /* The queue's newest message, or 0. */
    uint32_t wants_signal;        /* The agent sleeps, and SIGCHLD wakes it. */
    uint32_t thinned, lost;       /* Samples, since the agent last took these. */
    uint32_t next_slot;           /* Where the search for a free one begins. */
    uint32_t used_cells[HEAP_CELL_WORDS];

    /* How many programs have loaded the library, and a ring of the latest ones' pids. */
    uint32_t attached_count, attached[HEAP_ATTACHED_KEPT];

    /* The hash table of live blocks. A home is a hash of an address, and has a bit for each probe
     * from there that leads to a link; most calls of free() look no further. A link is a slot's
     * number plus 1, or 0. It is free again at the release, as the address may soon be too. */
    _Alignas(64) uint32_t homes[HEAP_SLOTS];
    uint32_t links[HEAP_SLOTS];
    uintptr_t addresses[HEAP_SLOTS];
    struct heap_slot slots[HEAP_SLOTS];
    _Alignas(64) char cells[];
};

static inline size_t shared_heap_size(unsigned cell_shift)
{
    return sizeof(struct shared_heap) + ((size_t)HEAP_CELLS << cell_shift);
}

/* A time in units of 1,024 ns. It wraps around after 73 minutes. */
static inline uint32_t heap_ticks(uint64_t nanoseconds)
{
    return (uint32_t)(nanoseconds >> HEAP_TICK_SHIFT);
}

/* For a word that others may be changing. */
#define HEAP_READ(word) (*(const volatile __typeof__(word) *)&(word))

/* The bits in `used_cells` of contents of 1 byte or more. */
static inline uint32_t heap_cell_bits(size_t size, unsigned first_cell, unsigned cell_shift)
{
    return (((uint32_t)2 << ((size - 1) >> cell_shift & 31)) - 1) << first_cell % 32;
}

/* Takes a live block out of the table and makes its slot busy. False if another was first. */
static inline bool heap_claim_block(struct shared_heap *heap, unsigned index, uintptr_t address)
{
    const struct heap_slot *slot = &heap->slots[index];

    if (address <= SLOT_BUSY ||
        !__sync_bool_compare_and_swap(&heap->addresses[index], address, SLOT_BUSY))
        return false;
    __sync_fetch_and_and(&heap->homes[slot->home % HEAP_SLOTS], ~(1U << slot->probe % HEAP_PROBES));
    heap->links[slot->link % HEAP_SLOTS] = 0;
    return true;
}
