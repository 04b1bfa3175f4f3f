/* What the kernel tells a new program. uClibc-ng before 1.0.43 and glibc before 2.16 have no
 * getauxval(), and a program with file capabilities can't read its /proc/self/auxv. */
#pragma once

#include <elf.h>

/* The value of an AT_* entry that is an address, or NULL. */
const void *auxv_address(unsigned long type);
