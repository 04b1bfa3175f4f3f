#include "host/machine/address_space.h"

#include "host/base/memory.h"

/* A new mapping, and what is left of others on both sides of it. */
enum { PIECES_MAX = 3 };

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
        free(space->set->storage);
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

/* Copies the mappings of `from` to the middle of new storage. */
static void store_with_room(struct mapping_set *set, const struct mapping_set *from)
{
    size_t count = from->mappings.count, room = count / 2 + PIECES_MAX;
    struct mapping *storage = memory_alloc(count + 2 * room, sizeof *storage);

    if (count)
        memcpy(storage + room, from->mappings.items, count * sizeof *storage);
    free(set->storage);
    *set = (struct mapping_set){set->users, {storage + room, count}, storage, count + 2 * room};
}

static struct mapping_set *own_set(struct address_space *space)
{
    if (space->set && space->set->users == 1)
        return space->set;

    struct mapping_set *set = memory_alloc(1, sizeof *set);

    set->users = 1;
    store_with_room(set, space->set ?: set);
    address_space_clear(space);
    return space->set = set;
}

/* Moves those before the pieces or those after them, whichever are fewer. */
static void splice(struct mapping_set *set, size_t first, size_t end, const struct mapping *pieces,
                   size_t count)
{
    size_t after = set->mappings.count - end;
    size_t room_before = (size_t)(set->mappings.items - set->storage);
    size_t room_after = set->capacity - room_before - set->mappings.count;

    if ((first < after ? room_before : room_after) < count)
        store_with_room(set, set);

    struct mapping *items = set->mappings.items;

    if (first < after)
        items = memmove(items + end - count - first, items, first * sizeof *items);
    else
        memmove(items + first + count, items + end, after * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    set->mappings.items = items;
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
    struct mapping pieces[PIECES_MAX];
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
