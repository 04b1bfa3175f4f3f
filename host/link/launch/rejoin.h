/* Goes on with a recording after a cut has ended the board's shell, as under telnetd: logs in
 * again, and has the new shell lend its terminal to the agent, which has outlived the old one. */
#pragma once

#include "host/link/launch/console.h"
#include "host/link/launch/loader.h"

/* `loader` is that of the old shell, and is replaced. */
bool rejoin_agent(struct console *console, struct loader *loader, unsigned long pid,
                  struct error *error);
