/* The build-ids of mapped files, each sent once. */
#pragma once

#include <stdbool.h>

#include "target/describe/made_up.h"

#define KERNEL_MAP_NAME "[kernel.kallsyms]"

/* Queues the mapping's file, unless it has been seen. If the queue is full, the oldest are read and
 * sent at once. Only the fields that the record's type has are used. */
void build_ids_want(const struct mapping_record *record, const char *path);
/* Reads and sends one. False if none was queued. */
bool build_ids_step(void);
/* Every file is new again. */
void build_ids_forget(void);
/* Of a module, or with NULL, of the kernel. */
void build_ids_send_kernel(const char *module);
