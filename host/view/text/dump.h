/* Every record of an input, with its bytes and its fields, as perf's -D prints them. */
#pragma once

#include <stdio.h>

#include "host/input/input.h"

/* Runs the input, and ends with the counts of its records. */
bool dump_print(FILE *file, struct input *input, struct error *error);
