/* The rings of RING_TRACKING, which have the kernel's records of tasks and mappings. */
#pragma once

#include "target/sources/perf/ring.h"

void task_rings_take(const struct ring *ring, const struct perf_event_header *record);
/* For `at_gap` of struct rings. */
void task_rings_note_gap(const struct ring *ring);
/* These three are as in struct source. */
bool task_rings_have_records(struct rings *rings);
bool task_rings_may_change(const struct rings *rings, uint32_t process);
bool task_rings_map_again(const struct rings *rings, const struct mapping_record *mapping);
