/* The events of `record --sched`. Those that come with every switch or interrupt are small, and
 * have the ring of switches. Only the timer and the threads that block have stacks, so that waking
 * a thread copies none. */
#pragma once

#include "target/events/event.h"

/* Adds them last, with a clock unless there is a timer already. Says why, and returns false, if it
 * fails. */
bool sched_events_add(struct event_list *events);
/* Whether they need the kernel's switch records, for want of its tracepoints. */
bool sched_events_need_records(const struct event_list *events);
