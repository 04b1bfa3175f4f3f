/* The user's own ssh or adb, running the loader on the board with pipes for its input and output.
 * One connection does it all, so a password is asked for once. */
#pragma once

#include <sys/types.h>

#include "host/link/launch/launch.h"
#include "host/link/launch/wire.h"

struct client {
    const char *program;
    pid_t pid;
};

/* NULL, unless the board's adbd is from before Android 7 and gives only a terminal. Then this is
 * the value of --console that reaches it. Free it. */
char *client_adb_as_console(const struct launch_options *options);
/* Fills in the wire. */
bool client_start(struct client *client, const struct launch_options *options, struct wire *wire,
                  struct error *error);
/* Closes the wire and ends the client. Returns its exit status, or -1 if it had to be killed. */
int client_finish(struct client *client, struct wire *wire);
