/* Where the kernel and its modules lie, as the records that perf synthesizes for them. The kernel
 * sends no record when a module comes or goes, so the agent has to look. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns NULL, or why kernel addresses can't be named. */
const char *kernel_maps_init(void);
/* The address of _text or _stext. */
uint64_t kernel_maps_anchor(void);
/* Sends everything again. */
void kernel_maps_restart(void);
/* Sends one record. False if there is nothing more to do. */
bool kernel_maps_step(void);

/* Unmaps the modules that have gone, so it is called after samples were taken and before they are
 * sent. It costs one system call unless something has happened. True if a module has come. */
bool kernel_maps_check(void);
/* Counts the checks that found a change. */
uint32_t kernel_maps_version(void);
/* The stamp of a module that has been loaded since that version or longer; else STAMP_NONE. */
uint32_t kernel_maps_stamp(const char *module, uint32_t since);
