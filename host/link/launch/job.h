/* A command of the agent that prints text: stat, list or doctor.
 *
 * It runs in the background of the loader, which stays to take requests. Each line of its standard
 * output is numbered and sent twice over, so that a missing or damaged one shows. On a console the
 * lines also go to a file beside the agent, from which they can be asked for again. Its standard
 * error comes as it is. */
#pragma once

#include <stdio.h>

#include "host/link/launch/launch.h"
#include "host/link/launch/loader.h"

/* Runs the loader's agent with these arguments, which end with NULL, and writes its output to
 * `out`. The first interrupt asks it to stop, and a second stops waiting. */
bool job_run(struct loader *loader, const struct launch_options *options, char *const *arguments,
             FILE *out, int *status, struct error *error);
