/* The kernel's records of tasks and mappings, on their way to the sender.
 *
 * When a ring of them overflows, any mapping may have changed unseen. That opens a gap: the desk
 * forgets all mappings and names, and no more are sent until the gap is closed, since one that
 * arrived could have been replaced by one that didn't. */
#pragma once

#include "target/metadata/synthesize.h"
#include "target/sources/perf/counters.h"

/* `drain` gives every ring's records to their takers. */
void tracking_begin(struct counters *counters, void (*drain)(void));
/* A record of a RING_TRACKING ring. */
void tracking_take(const struct ring *ring, const struct perf_event_header *record);
/* Of the mapping being taken: whether a later record maps the same file in the same process. */
bool tracking_is_mapped_again(const struct mapping_record *mapping);
/* Opens a gap, for records that no ring has had. */
void tracking_lose(void);
/* Sends all records that wait. */
void tracking_drain(void);
/* Sends the records that wait if any is of a task or a mapping, so that what was just read from
 * /proc isn't sent ahead of them. False during a gap. */
bool tracking_catch_up(void);
/* Tries to close a gap. True if there was one, after which the tasks must be described afresh. */
bool tracking_close_gap(void);
