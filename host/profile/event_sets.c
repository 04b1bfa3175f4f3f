/* Which events share a table. */
#include "host/base/memory.h"
#include "host/profile/histogram.h"

static bool has_groups(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->leader != (*event)->index && !(*event)->derived)
            return true;
    return false;
}

static bool has_samples(const struct profile *profile, const struct event *event)
{
    return event->index < profile->totals.count && profile->totals.items[event->index].samples;
}

/* perf adds such an event to carry the mapping records. */
static bool is_dummy(const struct event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY &&
           !event->derived;
}

size_t histogram_event_sets(const struct profile *profile, bool group, struct event_set **sets)
{
    struct event *const *events = profile->recording->events.items;
    size_t event_count = profile->recording->events.count;
    bool all_in_one = group && !has_groups(profile->recording);
    size_t count = 0;

    *sets = memory_alloc(event_count + 1, sizeof **sets + sizeof *events);

    const struct event **next = (const struct event **)(*sets + event_count + 1);

    for (size_t first = 0; first < (all_in_one ? 1 : event_count); first++) {
        struct event_set set = {.events = next};
        bool sampled = false;

        for (size_t i = group ? 0 : first; i < (group ? event_count : first + 1); i++) {
            bool is_member = !group || all_in_one || events[i]->leader == first;

            if (is_member && (has_samples(profile, events[i]) || !is_dummy(events[i]))) {
                set.events[set.count++] = events[i];
                sampled |= has_samples(profile, events[i]);
            }
        }
        if (sampled) {
            (*sets)[count++] = set;
            next += set.count;
        }
    }
    return count;
}
