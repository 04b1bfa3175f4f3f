/* The sources that are open, as one. Most functions call their namesake of struct source in each.
 */
#pragma once

#include "target/sources/source.h"

/* `table` ends with NULL. False if a source failed, or if none was wanted; it has said why. */
bool sources_open(const struct source *const *table);
void sources_announce(void);
void sources_track(void);
void sources_start(void);
void sources_follow_pauses(void);

/* Sends the records that wait in all sources, merged by time. */
void sources_drain(void);
/* How many drains have begun. */
unsigned sources_drain_count(void);
int sources_service(void);
/* `fds` has SOURCES_POLL_FDS entries. */
unsigned sources_watch(struct pollfd *fds);
bool sources_need_only_drain(void);
bool sources_are_half_full(void);
bool sources_have_task_records(void);
bool sources_may_change(uint32_t process);
bool sources_map_again(const struct mapping_record *mapping);
void sources_count_lost(void);

void sources_stop(void);
bool sources_finish(void);
void sources_close(void);
