#include "host/view/common/amounts.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name, *quantity;
} units[EVENT_UNITS] = {
    [UNIT_COUNT] = {"count", "count"},
    [UNIT_NANOSECONDS] = {"nanoseconds", "time"},
    [UNIT_BYTES] = {"bytes", "size"},
};

void shown_events_init(struct shown_events *list, const struct profile *profile)
{
    *list = (struct shown_events){0};
    for (int derived = 1; derived >= 0; derived--)
        vec_each(event, &profile->recording->events)
            if ((*event)->derived == derived && event_total(profile, *event).samples)
                vec_push(list, *event);
}

struct weight event_total(const struct profile *profile, const struct event *event)
{
    return event->index < profile->totals.count ? profile->totals.items[event->index]
                                                : (struct weight){0};
}

const char *amount_unit_name(const struct event *event)
{
    return units[event->traits.unit].name;
}

const char *amount_quantity_name(const struct event *event)
{
    return units[event->traits.unit].quantity;
}

void amount_print_time(struct buffer *out, uint64_t nanoseconds)
{
    if (nanoseconds >= 1000000000)
        buffer_printf(out, "%.3f s", (double)nanoseconds / 1e9);
    else if (nanoseconds >= 1000000)
        buffer_printf(out, "%.1f ms", (double)nanoseconds / 1e6);
    else
        buffer_printf(out, "%.1f us", (double)nanoseconds / 1e3);
}

static void format_size(char text[static AMOUNT_TEXT_SIZE], uint64_t bytes)
{
    if (bytes >= 1 << 30)
        snprintf(text, AMOUNT_TEXT_SIZE, "%.1f GiB", (double)bytes / (1 << 30));
    else if (bytes >= 1 << 20)
        snprintf(text, AMOUNT_TEXT_SIZE, "%.1f MiB", (double)bytes / (1 << 20));
    else if (bytes >= 1 << 10)
        snprintf(text, AMOUNT_TEXT_SIZE, "%.1f KiB", (double)bytes / (1 << 10));
    else
        snprintf(text, AMOUNT_TEXT_SIZE, "%" PRIu64 " B", bytes);
}

void amount_print_size(struct buffer *out, uint64_t bytes)
{
    char text[AMOUNT_TEXT_SIZE];

    format_size(text, bytes);
    buffer_add_text(out, text);
}

void amount_print(struct buffer *out, uint64_t amount, const struct event *event)
{
    if (amount && event->traits.unit == UNIT_NANOSECONDS)
        amount_print_time(out, amount);
    else if (amount && event->traits.unit == UNIT_BYTES)
        amount_print_size(out, amount);
    else
        buffer_printf(out, "%" PRIu64, amount);
}

void amount_print_with_unit(struct buffer *out, uint64_t amount, const struct event *event)
{
    amount_print(out, amount, event);
    if (event->traits.unit == UNIT_COUNT)
        buffer_add_text(out, " events");
}

void amount_format_fixed(char text[static AMOUNT_TEXT_SIZE], uint64_t amount,
                         const struct event *event, int decimals)
{
    if (event->traits.unit == UNIT_NANOSECONDS)
        snprintf(text, AMOUNT_TEXT_SIZE, "%.*f s", decimals, (double)amount / 1e9);
    else if (event->traits.unit == UNIT_BYTES)
        format_size(text, amount);
    else
        snprintf(text, AMOUNT_TEXT_SIZE, "%" PRIu64, amount);
}
