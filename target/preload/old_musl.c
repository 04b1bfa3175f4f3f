#include "target/preload/old_musl.h"

#include <stdbool.h>
#include <stdint.h>

/* It precedes each block. In the heap it has the sizes of the chunks on either side, with IN_USE.
 * A block with a mapping to itself lacks that bit, and has its distances to the mapping's ends. */
struct boundary_tag {
    size_t before, after;
};

enum { IN_USE = 1 };

static bool refuses_alignment(const struct musl_allocator *musl)
{
    void *probe = musl->allocate_aligned(sizeof(void *), 1);

    musl->release(probe);
    return !probe;
}

/* `excess` is a multiple of the allocator's own alignment, which is also its smallest chunk. */
static void give_back_front(const struct musl_allocator *musl, char *block, size_t excess)
{
    struct boundary_tag *front = (struct boundary_tag *)(void *)block - 1;
    struct boundary_tag *cut = (struct boundary_tag *)(void *)(block + excess) - 1;

    cut->after = front->after - excess;
    if (!(front->after & IN_USE)) {
        cut->before = front->before + excess;
        return;
    }

    struct boundary_tag *back = (void *)((char *)front + front->after - IN_USE);

    back->before = cut->after;
    front->after = cut->before = excess | IN_USE;
    musl->release(block);
}

void *old_musl_allocate_aligned(const struct musl_allocator *musl, size_t alignment, size_t size)
{
    char *block = size < SIZE_MAX - alignment ? musl->allocate(size + alignment) : NULL;

    if (!block || !refuses_alignment(musl)) {
        musl->release(block);
        return NULL;
    }

    size_t excess = alignment ? -(uintptr_t)block & (alignment - 1) : 0;

    if (excess)
        give_back_front(musl, block, excess);
    return block + excess;
}
