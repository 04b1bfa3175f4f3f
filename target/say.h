/* The agent's messages, and text in fixed buffers. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define SAY_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

/* "ptarget: TEXT\n" on standard error, in one write. Returns false, so that `return say(...)` reads
 * well. */
bool say(const char *format, ...) SAY_FORMAT(1);
/* snprintf() for text that may be cut. Returns `out`. */
char *say_into(char *out, size_t size, const char *format, ...) SAY_FORMAT(3);
