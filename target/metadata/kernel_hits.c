#include "target/metadata/kernel_hits.h"

#include <string.h>

#include "shared/sparse.h"

enum { CAPACITY = 5120 };

/* An address that is still to be named has the size 0. */
static SPARSE uint64_t starts[CAPACITY];
static SPARSE uint16_t sizes[CAPACITY];
static unsigned count;

/* The first entry that starts at `address` or later. */
static unsigned find(uint64_t address)
{
    unsigned low = 0, high = count;

    while (low < high) {
        unsigned middle = (low + high) / 2;

        if (starts[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The entries from `from` on move to `to`. */
static void move_rest(unsigned from, unsigned to)
{
    memmove(starts + to, starts + from, (count - from) * sizeof *starts);
    memmove(sizes + to, sizes + from, (count - from) * sizeof *sizes);
    count += to - from;
}

/* Puts one entry in the place of those from `first` up to `end`. */
static void replace(unsigned first, unsigned end, uint64_t start, uint64_t size)
{
    move_rest(end, first + 1);
    starts[first] = start;
    sizes[first] = (uint16_t)size;
}

void kernel_hits_clear(void)
{
    count = 0;
}

bool kernel_hits_add(uint64_t address)
{
    unsigned after;

    if (address == 0 || address == UINT64_MAX || count == CAPACITY)
        return false;
    after = find(address + 1);
    if (after > 0 &&
        (address == starts[after - 1] || address - starts[after - 1] < sizes[after - 1]))
        return false;
    replace(after, after, address, 0);
    return true;
}

void kernel_hits_forget(uint64_t start, uint64_t end)
{
    if (start < end)
        move_rest(find(end), find(start));
}

uint64_t kernel_hits_next(uint64_t from)
{
    for (unsigned i = find(from); i < count; i++)
        if (sizes[i] == 0)
            return starts[i];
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
    memset(sizes, 0, count * sizeof *sizes);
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
        if (sizes[i] == 0)
            starts[kept++] = starts[i];
    kernel_hits_uncover();
    count = kept <= CAPACITY / 2 ? kept : 0;
}
