/* libtraceevent trusts a format and its data: it divides by zero, and reads and pads as far as it
 * is told. Both come from the recording here, so they are checked before it sees them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <traceevent/event-parse.h>

/* The most that a checked format reads from where one of its fields begins. */
enum { TRACEPOINT_READ_MAX = 1 << 16 };

/* How much of a format's text may be parsed: all, as far as its fields go, or none. */
size_t tracepoint_safe_length(const char *text);
/* Whether a sample of this size holds every field. */
bool tracepoint_fields_fit(const struct tep_event *format, size_t size);
/* Whether the format's `print fmt` is safe to apply to a sample whose fields fit. */
bool tracepoint_prints_safely(const struct tep_event *format, const void *sample);
