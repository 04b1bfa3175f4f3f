/* A length of time on a command line. */
#pragma once

#include <stdint.h>

/* The units are s, ms, us and ns. Returns what follows the unit, or NULL unless it is above 0. */
const char *duration_take(const char *text, uint64_t *nanoseconds);
