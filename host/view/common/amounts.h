/* Which events there are to show, what their periods add up to, and how that is written. */
#pragma once

#include "host/profile/profile.h"

enum { AMOUNT_TEXT_SIZE = 32 };

struct shown_events {
    const struct event **items;
    size_t count, capacity;
};

/* The events that have samples. Derived ones come first, since the recording was made for them.
 * Release it with vec_deinit(). */
void shown_events_init(struct shown_events *list, const struct profile *profile);
/* The sum of the event's rows. */
struct weight event_total(const struct profile *profile, const struct event *event);
/* "count", "nanoseconds" or "bytes", as pprof and our JSON name the event's unit. */
const char *amount_unit_name(const struct event *event);
/* "count", "time" or "size". */
const char *amount_quantity_name(const struct event *event);
/* Appends "1.250 s", "1.2 ms" or "12.5 us". */
void amount_print_time(struct buffer *out, uint64_t nanoseconds);
/* Appends a sum of the event's periods: "1250", "1.250 s" or "1.2 MiB". */
void amount_print(struct buffer *out, uint64_t amount, const struct event *event);
/* "1.2 MiB" */
void amount_print_size(struct buffer *out, uint64_t bytes);
/* The same for a line of prose, where a count is "1250 events". */
void amount_print_with_unit(struct buffer *out, uint64_t amount, const struct event *event);
/* The same for a column, where times keep one scale: "1250", "0.001 s" or "1.2 KiB". */
void amount_format_fixed(char text[static AMOUNT_TEXT_SIZE], uint64_t amount,
                         const struct event *event, int decimals);
