/* The kernel addresses that samples have hit: those still to be named, and the ranges of the
 * functions already sent, in one sorted table of fixed size. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A larger function is held in pieces. */
enum { KERNEL_HIT_RANGE_MAX = UINT16_MAX };

void kernel_hits_clear(void);
/* True if the address is new. When the table is full it is dropped, until it is hit again. */
bool kernel_hits_add(uint64_t address);
/* The code there has gone. */
void kernel_hits_forget(uint64_t start, uint64_t end);
/* The first address that is still to be named, from `from` on, or 0. */
uint64_t kernel_hits_next(uint64_t from);
/* A function has been sent. */
void kernel_hits_cover(uint64_t start, uint64_t end);
/* What was sent has to be sent again. */
void kernel_hits_uncover(void);
bool kernel_hits_crowded(void);
/* Forgets enough to leave half of the table free: first what was sent, then what has no name. */
void kernel_hits_make_room(void);
