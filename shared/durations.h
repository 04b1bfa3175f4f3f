/* A length of time on a command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DURATION_EXAMPLES "a time with its unit, as in 10ms, 2.5ms, 500us or 1s"

/* The units are s, ms, us and ns. It must be above 0. */
bool duration_parse(const char *text, uint64_t *nanoseconds);
