/* Gets the right agent onto the board, unless it is there. */
#pragma once

#include "host/link/launch/launch.h"
#include "host/link/launch/loader.h"

/* Afterwards the loader's $_agent is a verified agent that runs. */
bool upload_agent(struct loader *loader, const struct launch_options *options, struct error *error);
/* Appends, for the shell, the folder that the user named or else the usual ones. */
void upload_add_folders(struct buffer *command, const char *folder);
