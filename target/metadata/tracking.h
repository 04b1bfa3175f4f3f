/* The sources' records of tasks and mappings, on their way to the sender.
 *
 * When a source loses some of them, any mapping may have changed unseen. That opens a gap: the desk
 * forgets all mappings and names, and no more are sent until the gap is closed, since one that
 * arrived could have been replaced by one that didn't. */
#pragma once

#include "target/records.h"

/* `attr` says which clock the records have. It must stay valid. */
void tracking_begin(const struct perf_event_attr *attr);
/* An MMAP, MMAP2, COMM, FORK or EXIT record, with the time of its trailer. */
void tracking_take(const struct perf_event_header *record, uint64_t time);
/* The same for an MMAP2 or COMM record that has yet to get its name and its trailer. */
void tracking_synthesize(const struct mapping_record *fixed, const char *name);
/* Ahead of a record that can't be read without this process's mappings. */
void tracking_need(uint32_t process);
/* Opens a gap. */
void tracking_lose(void);
/* Drains the sources if a record of a task or a mapping waits, so that what was just read from
 * /proc isn't sent ahead of it. False during a gap. */
bool tracking_catch_up(void);
/* Tries to close a gap. True if there was one, after which the tasks must be described afresh. */
bool tracking_close_gap(void);
