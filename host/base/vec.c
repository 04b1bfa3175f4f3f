#include "host/base/vec.h"

#include <string.h>

#include "host/base/memory.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = *capacity < 4 ? 8 : *capacity * 2;

    *capacity = grown > needed ? grown : needed;
    return memory_resize(items, *capacity, item_size);
}

void *vec_set_count(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted > *capacity)
        items = vec_grow(items, capacity, wanted, item_size);
    if (wanted > *count)
        memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}
