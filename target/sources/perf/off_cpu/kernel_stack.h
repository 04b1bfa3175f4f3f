/* The kernel's part of a blocked thread's stack. /proc gives it as names, and a sample needs
 * addresses, so the names are looked up beforehand in one pass over kallsyms. */
#pragma once

#include <stdint.h>

/* Notes the functions that this thread is in. */
void kernel_stack_note(int process, int thread);
void kernel_stack_look_up(void);
/* Innermost first. Returns how many; 0 if the stack may not be read, or has a function that wasn't
 * looked up. */
unsigned kernel_stack_read(int process, int thread, uint64_t *addresses, unsigned room);
