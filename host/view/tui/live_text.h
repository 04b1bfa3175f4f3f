/* A live profile as plain text, for where there is no terminal to draw on. */
#pragma once

#include <stdio.h>

#include "host/view/tui/browser.h"

/* Prints the status and the first `entries` of each event at every refresh, until the stream ends,
 * the output fails or a signal asks for the end. */
void live_print(FILE *file, const struct browser_options *options, uint64_t entries);
