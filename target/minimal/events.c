/* The events of the minimal agent: cpu-clock, which every kernel has, and no PMU or tracepoint. */
#include <string.h>

#include "target/events/event.h"
#include "target/minimal/minimal.h"
#include "target/say.h"

bool event_list_parse(struct event_list *list, const char *text)
{
    struct evsel *event = list->items;

    if (strcmp(text, "cpu-clock") != 0)
        return minimal_refuse(text);
    list->count = 1;
    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    say_into(event->name, sizeof event->name, "%s", text);
    return true;
}

const struct evsel *event_list_timer(const struct event_list *list)
{
    return list->items;
}
