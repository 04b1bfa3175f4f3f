#include "host/machine/address_space.h"

#include "host/base/memory.h"

/* A mapping may reach the very top, so its end can't always be stated. */
static uint64_t last_of(const struct mapping *mapping)
{
    return mapping->placement.start + (mapping->placement.length - 1);
}

/* The first mapping that doesn't end before `ip`. */
static size_t first_reaching(const struct mapping_set *set, uint64_t ip)
{
    size_t low = 0, high = set->mappings.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (last_of(&set->mappings.items[middle]) < ip)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t address_space_top(const struct address_space *space)
{
    const struct mapping_set *set = space->set;

    return set && set->mappings.count ? last_of(vec_last(&set->mappings)) : 0;
}

struct mapping *address_space_lookup(const struct address_space *space, uint64_t ip)
{
    const struct mapping_set *set = space->set;

    if (!set || !set->mappings.count)
        return NULL;

    struct mapping *below = set->mappings.items;

    /* A search with no branch to mispredict. */
    for (size_t left = set->mappings.count; left > 1; left -= left / 2) {
        struct mapping *middle = below + left / 2;

        below = middle->placement.start <= ip ? middle : below;
    }
    return ip - below->placement.start < below->placement.length ? below : NULL;
}

const struct mapping *address_space_at_or_below(const struct address_space *space, uint64_t ip)
{
    const struct mapping *holder = address_space_lookup(space, ip);
    size_t above = space->set ? first_reaching(space->set, ip) : 0;

    return holder || !above ? holder : &space->set->mappings.items[above - 1];
}

void address_space_clear(struct address_space *space)
{
    if (space->set && !--space->set->users) {
        vec_deinit(&space->set->mappings);
        free(space->set);
    }
    space->set = NULL;
}

void address_space_inherit(struct address_space *space, const struct address_space *parent)
{
    space->set = parent->set;
    space->program = parent->program;
    if (space->set)
        space->set->users++;
}

static struct mapping_set *own_set(struct address_space *space)
{
    if (space->set && space->set->users == 1)
        return space->set;

    struct mapping_set *set = memory_alloc(1, sizeof *set);

    set->users = 1;
    if (space->set)
        vec_each(mapping, &space->set->mappings)
            vec_push(&set->mappings, *mapping);
    address_space_clear(space);
    return space->set = set;
}

static void splice(struct mapping_set *set, size_t first, size_t end, const struct mapping *pieces,
                   size_t count)
{
    size_t after = set->mappings.count - end;

    vec_reserve(&set->mappings, first + count + after);
    memmove(set->mappings.items + first + count, set->mappings.items + end, after * sizeof *pieces);
    memcpy(set->mappings.items + first, pieces, count * sizeof *pieces);
    set->mappings.count = first + count + after;
}

static bool overlaps(const struct mapping_set *set, size_t at, const struct mapping *mapping)
{
    return at < set->mappings.count && set->mappings.items[at].placement.start <= last_of(mapping);
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
    struct mapping added = *mapping;
    uint64_t start = added.placement.start;

    if (!added.placement.length)
        return;
    added.recorded_length = added.placement.length;
    if (last_of(&added) < start)
        added.placement.length = 0 - start;

    size_t first = space->set ? first_reaching(space->set, start) : 0;

    if (!added.path && !(space->set && overlaps(space->set, first, &added)))
        return;

    struct mapping_set *set = own_set(space);
    struct mapping pieces[3];
    size_t count = 0, end = first;

    while (overlaps(set, end, &added))
        end++;
    if (end > first && set->mappings.items[first].placement.start < start) {
        pieces[count] = set->mappings.items[first];
        pieces[count].placement.length = start - pieces[count].placement.start;
        count++;
    }
    if (added.path)
        pieces[count++] = added;
    if (end > first && last_of(&set->mappings.items[end - 1]) > last_of(&added)) {
        struct mapping tail = set->mappings.items[end - 1];
        uint64_t covered = last_of(&added) + 1 - tail.placement.start;

        tail.placement.start += covered;
        tail.placement.offset += covered;
        tail.placement.length -= covered;
        tail.recorded_length = 0;
        pieces[count++] = tail;
    }
    splice(set, first, end, pieces, count);
}
