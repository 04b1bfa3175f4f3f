/* Which events share a table. */
#include "host/base/memory.h"
#include "host/profile/filter.h"
#include "host/profile/histogram.h"

static bool has_groups(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->leader != (*event)->index && !(*event)->derived)
            return true;
    return false;
}

static bool has_samples(const struct profile *profile, size_t event)
{
    return event < profile->totals.count && profile->totals.items[event].samples;
}

/* perf adds such an event to carry the mapping records. */
static bool is_dummy(const struct event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* A column of zeros says that an event didn't occur, which isn't so of one that --event hides. */
static bool gets_column(const struct profile *profile, const struct event *event)
{
    const struct filter *filter = profile->provenance ? profile->provenance->filter : NULL;

    return has_samples(profile, event->index) ||
           (!is_dummy(event) && (!filter || filter_shows_event(filter, event)));
}

/* The index of the event whose table this one is in. Parts stand beside their whole even without
 * --group, and derived events never share a table with recorded ones. */
static size_t table_of(const struct profile *profile, const struct event *event, bool group,
                       bool all_in_one)
{
    if (event->derived)
        return has_samples(profile, event->leader) ? event->leader : event->index;
    return all_in_one ? 0 : group ? event->leader : event->index;
}

size_t histogram_event_sets(const struct profile *profile, bool group, struct event_set **sets)
{
    struct event *const *events = profile->recording->events.items;
    size_t event_count = profile->recording->events.count;
    bool all_in_one = group && !has_groups(profile->recording);
    size_t count = 0, derived = 0;

    *sets = memory_alloc(event_count + 1, sizeof **sets + sizeof(void *));

    const struct event **next = (const struct event **)(*sets + event_count + 1);

    for (size_t table = 0; table < event_count; table++) {
        struct event_set set = {.events = next};
        bool sampled = false;

        for (size_t i = 0; i < event_count; i++) {
            if (table_of(profile, events[i], group, all_in_one) == table &&
                gets_column(profile, events[i])) {
                set.events[set.count++] = events[i];
                sampled |= has_samples(profile, i);
            }
        }
        if (!sampled)
            continue;

        /* A whole with its parts is what such a recording was made for, so it comes first. So do
         * the other amounts that were worked out from its records. */
        size_t at = event_set_is_split(set) ? 0 : count;

        if (events[table]->derived && !event_set_is_split(set))
            at = derived++;

        memmove(*sets + at + 1, *sets + at, (count++ - at) * sizeof **sets);
        (*sets)[at] = set;
        next += set.count;
    }
    return count;
}
