/* A --probe whose value has only a name, and not the exits that the desk finds.
 *
 * The agent has no decoders, so it times such a function by a return probe. That replaces the
 * return address, which harms a program that unwinds, switches or cuts back its stack. So it takes
 * only a program whose symbols show that it does none of those. */
#pragma once

#include "shared/probe_spec.h"

/* Gives the spec its entry and its return probe, as offsets in the open file. Says why, and returns
 * false, if it can't or may not. */
bool return_probe_find(int fd, struct probe_spec *spec);
