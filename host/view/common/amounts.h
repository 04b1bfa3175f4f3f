/* Which events there are to show, what their periods add up to, and how that is written. */
#pragma once

#include "host/profile/profile.h"

struct event_list {
    const struct event **items;
    size_t count, capacity;
};

/* The events that have samples. Derived ones come first, since they are what --off-cpu is for.
 * Release it with vec_deinit(). */
void event_list_init(struct event_list *list, const struct profile *profile);
/* Its periods are nanoseconds. */
bool event_is_clock(const struct event *event);
/* The sum of the event's rows. */
struct weight event_total(const struct profile *profile, const struct event *event);
/* Appends "1.25 s" for a clock, and otherwise the plain count. */
void amount_print(struct buffer *out, uint64_t amount, bool is_time);
