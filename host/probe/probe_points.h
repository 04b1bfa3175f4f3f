/* Chooses the instructions whose uprobes time a function: one that each call runs once at its
 * start, and one for each way out.
 *
 * A return probe would need no decoder, but it replaces the return address. That ends a program
 * whose exception or cancellation unwinds through it; and on ARM and MIPS, Linux resumes the wrong
 * caller after a longjmp(), or a Thumb caller in ARM state. */
#pragma once

#include "host/base/error.h"
#include "host/symbols/object.h"
#include "shared/probe_spec.h"

/* Fills in the points for the function at `spec->address`. */
bool probe_points_find(struct object *object, struct probe_spec *spec, struct error *error);
