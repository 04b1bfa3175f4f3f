/* The registers of `record -I`: those that the CPU had when the sample was taken, in any mode. */
#pragma once

#include <stdint.h>

/* From a list of names, or "" for all that the kernel gives. Says why if it returns 0, and for "?"
 * lists them. */
uint64_t interrupt_registers_parse(const char *list);
