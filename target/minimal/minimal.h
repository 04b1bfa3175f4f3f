/* How the minimal agent refuses what it lacks. */
#pragma once

#include <stdbool.h>

/* Returns false. */
bool minimal_refuse(const char *what);
