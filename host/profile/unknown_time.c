#include "host/profile/unknown_time.h"

#include "host/perfdata/attr.h"
#include "host/perfdata/heap_events.h"
#include "host/profile/frame_lookup.h"

static const char time_name[] = "[unknown time]", events_name[] = "[unknown events]";
static const char bytes_name[] = "[unknown bytes]";

const char *unknown_time_name(const struct event *event)
{
    if (event->traits.unit == UNIT_BYTES || heap_event_is_recorded(event))
        return bytes_name;
    return event->traits.unit == UNIT_NANOSECONDS || attr_is_cycles(&event->attr) ? time_name
                                                                                  : events_name;
}

const struct stack *unknown_time_stack(struct resolver *resolver, struct stack_store *store,
                                       const struct event *event)
{
    const char *name = unknown_time_name(event);
    const struct mapping mapping = {.placement.length = UNKNOWN_WEIGHT_ADDRESS + 1,
                                    .object = resolver_object(resolver, name, NULL, false, -1),
                                    .path = name};

    if (!object_symbol(mapping.object, UNKNOWN_WEIGHT_ADDRESS))
        object_add_symbol(mapping.object, UNKNOWN_WEIGHT_ADDRESS, 1, name);
    return stack_store_leaf_only(store, frame_lookup_address(&store->frames, &mapping,
                                                             UNKNOWN_WEIGHT_ADDRESS, false, false));
}

bool unknown_time_is_at(const struct frame *frame)
{
    return frame->object && frame->address == UNKNOWN_WEIGHT_ADDRESS &&
           (strcmp(frame->object->name, time_name) == 0 ||
            strcmp(frame->object->name, bytes_name) == 0 ||
            strcmp(frame->object->name, events_name) == 0);
}
