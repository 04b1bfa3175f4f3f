/* Text without stdio, whose printf is large and needs floating point. Formats have %s, %.*s, %c,
 * %d, %u, %x, %m and %%, with `ll` for 64 bits, a width, and the flags `-` and `0`. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define SAY_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

/* "ptarget: TEXT\n" on standard error. Returns false, so that `return say(...)` reads well. */
bool say(const char *format, ...) SAY_FORMAT(1);
/* As it is, to any descriptor. */
void say_to(int fd, const char *format, ...) SAY_FORMAT(2);
/* Returns 0, or the errno of a write that failed. */
int say_list_to(int fd, const char *format, va_list *arguments);
/* Always terminated; cut if it doesn't fit. Returns `out`. */
char *say_into(char *out, size_t size, const char *format, ...) SAY_FORMAT(3);
char *say_list_into(char *out, size_t size, const char *format, va_list *arguments);
