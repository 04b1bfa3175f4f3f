#include "host/view/common/amounts.h"

#include <inttypes.h>

#include "host/perfdata/attr.h"

void event_list_init(struct event_list *list, const struct profile *profile)
{
    *list = (struct event_list){0};
    for (int derived = 1; derived >= 0; derived--)
        vec_each(event, &profile->recording->events)
            if ((*event)->derived == derived && event_total(profile, *event).samples)
                vec_push(list, *event);
}

bool event_is_clock(const struct event *event)
{
    return attr_is_clock(&event->attr);
}

struct weight event_total(const struct profile *profile, const struct event *event)
{
    return event->index < profile->totals.count ? profile->totals.items[event->index]
                                                : (struct weight){0};
}

void amount_print(struct buffer *out, uint64_t amount, bool is_time)
{
    if (!is_time || !amount)
        buffer_printf(out, "%" PRIu64, amount);
    else if (amount >= 1000000000)
        buffer_printf(out, "%.3f s", (double)amount / 1e9);
    else if (amount >= 1000000)
        buffer_printf(out, "%.1f ms", (double)amount / 1e6);
    else
        buffer_printf(out, "%.1f us", (double)amount / 1e3);
}
