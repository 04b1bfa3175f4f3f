/* The signals that steer the agent. Their handlers only take note. */
#pragma once

#include <poll.h>
#include <stdbool.h>

extern volatile int signals_interrupts; /* How often we were asked to stop. */
extern volatile int signals_hangups;    /* How many of those were SIGHUP, which nobody asks for. */
extern volatile int signals_dumps;      /* How often SIGUSR2 came, here or on the desk. */

/* Call it after the workload is forked, which must keep the signals that we were given. */
void signals_catch(void);
/* In a workload that is forked later: ignores again what was ignored when we started. */
void signals_restore(void);
/* poll(), but it also ends at once if a signal has come since the last call. One that comes just as
 * it begins waits for the timeout, so keep that short. True if a descriptor alone ended it. */
bool signals_poll(struct pollfd *fds, unsigned count, int milliseconds);
