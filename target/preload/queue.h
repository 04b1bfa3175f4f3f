/* This process's end of the shared memory: slots, cells and the queue of messages to the agent.
 * Nothing here waits for anything. Functions may change errno. Those that take cells, or publish
 * them, must be called inside the gate of call_gate.h. */
#pragma once

#include "target/preload/shared_heap.h"

#pragma GCC visibility push(hidden)

enum { NO_SLOT = -1, NO_CELL = -1 };

/* NULL in a process that isn't recorded. */
extern struct shared_heap *queue_heap;
/* The pid as of the last exec or fork(). */
extern uint32_t queue_process;

uint32_t queue_ticks(void);

/* Makes a slot busy, and fills in who asks. NO_SLOT if there is none. */
int queue_take_slot(uint32_t thread, unsigned kind);
/* The first cell of a free run for so many bytes, or NO_CELL. It is higher the fuller they are. */
int queue_find_cells(size_t size);
/* Gives the slot cells and fills in the thread's name. NULL if there is no room. */
struct heap_contents *queue_take_cells(struct heap_slot *slot, size_t size);
/* Frees the cells that the contents turned out not to need. */
void queue_shorten(struct heap_slot *slot, size_t size);
/* With `ticks` of 0 its time is now. Returns that time, which is never 0. */
uint32_t queue_publish(unsigned index, unsigned message, uint32_t ticks);

#pragma GCC visibility pop
