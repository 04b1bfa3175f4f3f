#include "host/rotation/range_set.h"

#include <string.h>
#include <sys/param.h>

/* The index of the first range that doesn't end before the address. */
static size_t first_reaching(const range_set *set, uint64_t address)
{
    size_t low = 0, high = set->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (set->items[middle].last < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool range_set_holds(const range_set *set, struct closed_range range)
{
    size_t at = first_reaching(set, range.last);

    return at < set->count && set->items[at].start <= range.start;
}

bool range_set_overlaps(const range_set *set, struct closed_range range)
{
    size_t at = first_reaching(set, range.start);

    return at < set->count && set->items[at].start <= range.last;
}

void range_set_add(range_set *set, struct closed_range range)
{
    size_t first = first_reaching(set, range.start ? range.start - 1 : 0), end = first;
    uint64_t reach = range.last == UINT64_MAX ? range.last : range.last + 1;

    for (; end < set->count && set->items[end].start <= reach; end++) {
        range.start = MIN(range.start, set->items[end].start);
        range.last = MAX(range.last, set->items[end].last);
    }
    vec_reserve(set, set->count + 1);
    memmove(set->items + first + 1, set->items + end, (set->count - end) * sizeof range);
    set->items[first] = range;
    set->count = set->count + first + 1 - end;
}
