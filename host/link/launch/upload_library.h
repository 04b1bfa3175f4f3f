/* Puts the library of --heap beside the agent that was just found or sent. */
#pragma once

#include "host/link/launch/loader.h"
#include "shared/heap_record.h"

/* It is taken from beside `agent_path`. The flags say which tools the board has, and whether to
 * mark it as the agent was. */
bool upload_library(struct loader *loader, const char *agent_path, bool base64, bool gunzip,
                    bool nan2008, struct error *error);
