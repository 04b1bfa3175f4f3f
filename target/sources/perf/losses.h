/* Keeps weights true where the kernel stored no samples. A full ring's are replaced by backup
 * samples, a whole CPU's clock is held to the time that passed, and what is left becomes unknown
 * weight. */
#pragma once

#include "target/sources/perf/counters.h"

void losses_init(struct counters *counters);
/* The period to send a sample with. */
uint64_t losses_weigh(const struct ring *ring, unsigned event, const struct sample_start *sample);
/* For a record of a backup ring: its copy as a sample of the timer, with its `*period`, if that is
 * needed in place of lost ones. Else NULL. */
const struct sample_start *losses_take_backup(const struct ring *ring,
                                              const struct perf_event_header *record,
                                              uint64_t *period);
/* For any other record of a ring of samples. False if the desk has no use for it. */
bool losses_take_record(const struct ring *ring, const struct perf_event_header *record);
/* Records that had no weight were lost. */
void losses_count(uint64_t records);
/* For each record of a ring of switches. */
void losses_note_switch(const struct ring *ring);
/* Events are about to be turned on or off, so the time until their next samples is no gap. */
void losses_note_pause(void);
/* The timer's rate was its full one over `before`, and is now that over `after`. */
void losses_note_divisor(unsigned before, unsigned after);
/* After each drain. Returns how many milliseconds may pass until the next. */
int losses_settle(void);
/* Also counts the losses that the rings haven't told of yet. */
void losses_count_all(void);
