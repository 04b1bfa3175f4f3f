/* What `record --heap` puts into a recording: the samples of two events, which any reader of
 * perf.data accepts. The first has a stack, and says that a block was sampled. The second says what
 * became of blocks and processes. docs/perf-data.md has the bytes.
 *
 * A sample's period is in bytes. Its address holds a serial number, a kind and a block's slot. The
 * serial number counts the samples of both events, so a reader knows of every one that it missed,
 * wherever that was lost. */
#pragma once

#include <stdint.h>

/* The agent has the command preload this, which lies beside it. */
#define HEAP_LIBRARY_NAME "libptarget-heap.so"

/* The events are PERF_COUNT_SW_DUMMY, with these in config1: "heapblk" and "heapupd". */
#define HEAP_BLOCKS_MARK 0x68656170626c6bULL
#define HEAP_UPDATES_MARK 0x68656170757064ULL

enum { HEAP_SLOT_BITS = 12, HEAP_SLOTS = 1 << HEAP_SLOT_BITS, HEAP_SERIAL_SHIFT = 16 };

enum heap_kind {
    /* Of the first event. The period is the bytes that the block stands for. */
    HEAP_ALLOCATED,
    HEAP_EXACT = 1,     /* A flag: the period is the block's own size. */
    HEAP_REMAINDER = 2, /* A flag: it is what munmap() left of a mapping, and so isn't new. */
    HEAP_BRIEF = 4,     /* A flag: it is gone already, and stands for others like it too. */

    /* Of the second event. The slot's block is still live and now stands for the period; or, with
       0, it is gone. */
    HEAP_WEIGHT = 4,
    HEAP_PROCESS_BEGAN,   /* By fork or exec. Any earlier blocks of its pid are gone. */
    HEAP_PROCESS_EXITING, /* It has called exit(), and may still release blocks. */
    HEAP_PROCESS_ENDED,
    HEAP_RESIDENT, /* The period is the process's RSS. */
    HEAP_TICK,     /* Only time has passed. */
    /* Some of the process's heap isn't recorded. The slot is the reason, the period is 1, and the
       ip says for how many milliseconds that has been so. */
    HEAP_UNCOVERED,
    HEAP_KINDS = 1 << (HEAP_SERIAL_SHIFT - HEAP_SLOT_BITS),
};

enum heap_uncovered_reason {
    UNCOVERED_PROGRAM,   /* It runs a program that hasn't loaded the library. */
    UNCOVERED_SHELL,     /* So did the shell that it started by system() or popen(). */
    UNCOVERED_MALLOC,    /* Its executable has an allocator of its own. */
    UNCOVERED_NEW,       /* Its allocator has an operator new that doesn't call malloc(). */
    UNCOVERED_SECCOMP,   /* It has installed a filter, which may forbid the library's calls. */
    UNCOVERED_CLONE,     /* A task that may or may not share its memory has allocated. */
    UNCOVERED_INHERITED, /* It has copies of the blocks of a process that has ended. */
    UNCOVERED_TOO_MANY,  /* The agent's table of processes was full. */
    UNCOVERED_NAMESPACE, /* It has forked a child into a new pid namespace. */
    UNCOVERED_REASONS,
};

static inline uint64_t heap_address(uint64_t serial, unsigned kind, unsigned slot)
{
    return serial << HEAP_SERIAL_SHIFT | kind << HEAP_SLOT_BITS | slot;
}
