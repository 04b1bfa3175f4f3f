/* Serves `--fetch`. The desk can have only the files that the recording mapped, and there may be
 * any number of those. So the agent keeps no list: each file's identity comes with a ticket, which
 * only this run of the agent can make, and which the desk hands back with the file's path. */
#pragma once

#include <sys/stat.h>

#include "shared/stream/stream.h"

uint64_t fetch_ticket(const char *path, const struct stat *status);
/* The handler of REQUEST_FILE. */
void fetch_take_request(uint32_t number, const uint8_t *bytes, size_t size);
/* Sends a piece of the file that the desk asks for. False if there is nothing to do now. */
bool fetch_serve(void);
