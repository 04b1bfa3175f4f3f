/* Where in a file the points of a --probe are, and whether it is the file that they were found in.
 * The kernel doesn't check: it writes its breakpoint wherever it is told to. */
#pragma once

#include "shared/probe_spec.h"

/* Turns each point's address into its offset in the open file. Says why, and returns false, if it
 * can't. */
bool probe_site_find(int fd, struct probe_spec *spec);
