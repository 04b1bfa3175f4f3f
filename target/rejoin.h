/* Moves to another terminal. When a cut connection ends the shell that started us, as under
 * telnetd, the desk logs in again, and the new shell offers its terminal by sending SIGURG. Any
 * other program that has our number by then ignores that signal. */
#pragma once

#include <stdbool.h>

/* From now on a hang-up is ignored, and an offer is noted. */
void rejoin_allow(void);
/* True from a hang-up until the next terminal, if rejoining is allowed. */
bool rejoin_is_awaited(void);
/* If a terminal was offered, puts it in place of the standard streams, offers it to
 * `rejoin_follower`, and returns true. */
bool rejoin_accept(void);

/* Another process of ours that writes to the terminal, or 0. */
extern int rejoin_follower;
