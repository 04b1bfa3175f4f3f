/* On a line that is behind, the records of a new process wait until a sample of it is sent. Most of
 * a script's processes end without one, and then cost the line nothing. */
#pragma once

#include "target/records.h"

/* Only for a recording in which no records but samples need their process. */
void held_tasks_enable(void);
/* In place of sender_change(), with the record's time. */
void held_tasks_take(const struct perf_event_header *record, uint64_t time);
/* Ahead of a gap, or of a new description of the tasks. */
void held_tasks_settle_all(void);
