/* Sends the kernel's symbols that were hit. kallsyms is too large to hold and has no index, so it
 * is read through from time to time, as rarely as keeps that cheap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void kernel_symbols_init(void);
/* Puts off the first pass, where nobody is watching. A pass is most of what a short run costs. */
void kernel_symbols_defer(void);
/* The next pass comes within a moment, if there is a hit to name by then. */
void kernel_symbols_soon(void);
void kernel_symbols_hit(uint64_t address);
/* Whatever was sent is to be sent again. */
void kernel_symbols_forget(void);
/* The next pass doesn't wait for its time. */
void kernel_symbols_hurry(void);
/* False while a slow pass could lose names: a module may go, or the table of hits fill up. */
bool kernel_symbols_can_wait(void);
/* Does a little work. False if there is none to do now. */
bool kernel_symbols_step(void);
