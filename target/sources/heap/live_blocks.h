/* The sampled blocks that the desk has been told of. Keeps their number within the table and their
 * rate within the line, and tells the desk again which are live, in case it has missed a release.
 */
#pragma once

#include "target/sources/heap/preload.h"

/* `slot` is a copy, and `contents` may be NULL. */
void live_blocks_add(unsigned index, struct heap_slot *slot, const struct heap_contents *contents);
void live_blocks_release(unsigned index);
/* Releases it, unless the workload is doing so. */
void live_blocks_drop(unsigned index);
void live_blocks_free_cells(struct heap_slot *slot);
void live_blocks_free_slot(unsigned index);
/* After an exec; or after the process's end, when slots that it left half filled are freed too. */
void live_blocks_drop_process(uint32_t pid, bool has_ended);
/* Sets the library's threshold, and does a little of the thinning and the repeating. */
void live_blocks_service(void);
/* Tells of each live block of a process, or with 0 of all, as far as the link has room. Call it
 * again with the same pid until it returns true. */
bool live_blocks_confirm(uint32_t pid);
