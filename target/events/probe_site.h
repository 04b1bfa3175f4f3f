/* Where in a file the function of a --probe starts, and whether the program will survive a probe
 * there. The kernel checks neither: it writes its breakpoint wherever it is told to. */
#pragma once

#include "shared/probe_spec.h"

/* The offset in the open file. Says why, and returns 0, if there is none or it isn't safe. */
unsigned long probe_site_find(int fd, const struct probe_spec *spec);
