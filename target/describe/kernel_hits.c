#include "target/describe/kernel_hits.h"

#include <string.h>

enum { CAPACITY = 6144, SIZE_BITS = 16 };

/* All of a kernel's addresses have the same top 16 bits, so an entry is the rest of an address and
 * below that the size of its range. An address that is still to be named has the size 0. */
static uint64_t entries[CAPACITY];
static unsigned count;
static uint64_t top_bits;

static uint64_t start_of(unsigned index)
{
    return top_bits | entries[index] >> SIZE_BITS;
}

static unsigned size_of(unsigned index)
{
    return (uint16_t)entries[index];
}

/* The first entry that starts at `address` or later. */
static unsigned find(uint64_t address)
{
    unsigned low = 0, high = count;

    while (low < high) {
        unsigned middle = (low + high) / 2;

        if (start_of(middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts one entry in the place of those from `first` up to `end`. */
static void replace(unsigned first, unsigned end, uint64_t start, uint64_t size)
{
    memmove(entries + first + 1, entries + end, (count - end) * sizeof *entries);
    count += first + 1 - end;
    entries[first] = start << SIZE_BITS | size;
}

void kernel_hits_clear(void)
{
    /* Touching it all keeps the agent's memory the same however long it runs. */
    memset(entries, 0, sizeof entries);
    top_bits = count = 0;
}

bool kernel_hits_add(uint64_t address)
{
    uint64_t top = address & ~(UINT64_MAX >> SIZE_BITS);
    unsigned after;

    if (address == 0 || address == UINT64_MAX || top < top_bits)
        return false;
    /* The kernel lies highest, so anything before this was a stray word of a call chain. */
    if (top > top_bits) {
        top_bits = top;
        count = 0;
    }
    after = find(address + 1);
    if (count == CAPACITY)
        return false;
    if (after > 0 &&
        (address == start_of(after - 1) || address - start_of(after - 1) < size_of(after - 1)))
        return false;
    replace(after, after, address, 0);
    return true;
}

uint64_t kernel_hits_next(uint64_t from)
{
    for (unsigned i = find(from); i < count; i++)
        if (size_of(i) == 0)
            return start_of(i);
    return 0;
}

void kernel_hits_cover(uint64_t start, uint64_t end)
{
    for (uint64_t hit; (hit = kernel_hits_next(start)) && hit < end;) {
        uint64_t size;

        if (hit - start >= KERNEL_HIT_RANGE_MAX)
            start = hit;
        size = end - start < KERNEL_HIT_RANGE_MAX ? end - start : KERNEL_HIT_RANGE_MAX;
        replace(find(start), find(start + size), start, size);
        start += size;
    }
}

void kernel_hits_uncover(void)
{
    for (unsigned i = 0; i < count; i++)
        entries[i] -= size_of(i);
}

bool kernel_hits_crowded(void)
{
    return count > CAPACITY * 3 / 4;
}

void kernel_hits_make_room(void)
{
    unsigned kept = 0;

    if (count <= CAPACITY / 2)
        return;
    for (unsigned i = 0; i < count; i++)
        if (size_of(i) == 0)
            entries[kept++] = entries[i];
    count = kept <= CAPACITY / 2 ? kept : 0;
}
