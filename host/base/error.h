/* The host's one error convention. A function that can fail takes a `struct error *` last, and
 * returns false or NULL after filling it in. The text names the thing, the cause and what to do. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(at, first) __attribute__((format(printf, at, first)))

struct error {
    char text[1024];
};

/* Both return false, so that `return error_set(...)` reads well. `%m` gives errno's text. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "PREFIX: " before the text. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints "phost: TEXT" on standard error, as one line with control characters made visible. The
 * line is also logged, so that an export can carry it. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);
/* The same without logging: for what is no warning, or what exports already carry as a note. */
void notice_unlogged(const char *format, ...) PRINTF_LIKE(1, 2);

struct buffer;

/* Appends the lines that were logged since the last call. */
void notice_take_log(struct buffer *lines);
