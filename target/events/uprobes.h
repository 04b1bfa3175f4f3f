/* The events of `record --probe`: a uprobe at a function's entry, and one at each of its exits.
 *
 * They are defined in tracefs. The kernel's uprobe PMU would need no cleaning up, but it reads the
 * file's name from the memory of each task that inherits the event, whose fork() then fails.
 *
 * A process of our own waits for the agent to end, in whatever way, and removes the definitions. */
#pragma once

#include "shared/options.h"
#include "target/events/event.h"

/* Says why, and returns false, if it can't. Call it before any counter is opened. */
bool uprobes_add_events(struct event_list *events, const struct option_list *specs);
/* Returns once tracefs is as it was. The counters must be closed. */
void uprobes_remove(void);
