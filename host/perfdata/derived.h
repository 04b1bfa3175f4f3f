/* Derived events in a file. An export stores them as software events with samples of their own, so
 * that any reader shows them, and marks them so that we don't work them out a second time. */
#pragma once

#include "host/perfdata/record.h"

/* In a stored sample's `misc`: it stands for the time from `time` to `time + period`. */
enum { MISC_DERIVED_LASTS = PERF_RECORD_MISC_SWITCH_OUT };

/* Samples can be stored only where an id tells their event. */
bool derived_event_can_be_stored(const struct event *event);
/* Turns a copy of a derived event into one that the writer takes. It still needs an id. */
void derived_event_store(struct event *event);
/* Appends a sample of such an event, from the record's scalars and a call chain. */
void derived_sample_store(struct buffer *out, const struct recording *recording,
                          const struct record *sample, const uint64_t *chain, size_t chain_length);

bool derived_event_is_stored(const struct event *event);
/* Makes the stored events derived ones again. False if the recording has none. */
bool derived_events_restore(struct recording *recording);

static inline bool derived_sample_lasts(const struct record *record)
{
    return record->event->traits.lasts && (record->misc & MISC_DERIVED_LASTS);
}
