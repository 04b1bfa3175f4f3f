/* The two events of --heap and their samples, as shared/heap_record.h describes them. */
#pragma once

#include "target/sources/heap/preload.h"

void heap_output_add_events(void);
void heap_output_announce(void);

/* Samples have the latest time that was set, which never goes back. */
void heap_output_read_clock(void);
/* For a message that was queued before the clock was read. */
void heap_output_set_time(uint32_t ticks);
void heap_output_set_time_to_clock(void);
uint64_t heap_output_time(void);

/* `contents` may be NULL. Returns the sample's serial number. */
uint32_t heap_output_block(unsigned index, const struct heap_slot *slot,
                           const struct heap_contents *contents);
/* `serial` is that of the block's own sample, or 0. */
void heap_output_update(uint32_t process, unsigned kind, unsigned index, uint64_t bytes,
                        uint16_t serial);
