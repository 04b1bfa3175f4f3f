/* Where the kernel and its modules lie, as the MMAP records that perf makes up for them. */
#pragma once

#include <stdbool.h>

/* Returns NULL, or why kernel addresses can't be named. */
const char *kernel_maps_init(void);
/* Looks at the modules again, and begins anew if they have changed or with `anyway`. */
void kernel_maps_restart(bool anyway);
/* Sends one record. False if there is nothing more to do. */
bool kernel_maps_step(void);
