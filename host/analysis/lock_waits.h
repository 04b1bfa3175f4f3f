/* Waits for the kernel's locks, from lock:contention_begin and lock:contention_end. It derives the
 * event `lock-wait`, with a sample for each wait. */
#pragma once

#include "host/analysis/analysis.h"

extern const struct analysis_type lock_waits_analysis;

/* The fields of its samples. A wait whose end isn't in the recording has the period 0. */
enum { LOCK_ADDRESS, LOCK_FLAGS, LOCK_HAS_ENDED, LOCK_FIELDS };

/* The derived event, as this analysis made it; or NULL. */
const struct event *lock_waits_event(const struct recording *recording);
/* What kind of lock has those flags, as in "rwsem:R". */
const char *lock_type_name(uint64_t flags);
/* Whether `word` names that kind, as "rwsem" and "rwsem:R" both do. With ANY_LOCK: any kind. */
#define ANY_LOCK UINT64_MAX
bool lock_type_is(uint64_t flags, const char *word, size_t length);
/* Whether the frame is part of taking a lock, and not of the code that wants one. */
bool lock_is_taken_in(const struct frame *frame);
