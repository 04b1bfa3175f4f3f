#include "shared/sparse.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

enum { SMALLEST_PAGE = 4096 };

static bool is_zero(const uint8_t *bytes, size_t size)
{
    unsigned long any = 0, words[4];

    for (; size >= sizeof words && !any; bytes += sizeof words, size -= sizeof words) {
        memcpy(words, bytes, sizeof words);
        any = words[0] | words[1] | words[2] | words[3];
    }
    while (size && !any)
        any = bytes[--size];
    return !any;
}

void sparse_clear(void *table, size_t size)
{
    for (uint8_t *at = table, *end = at + size; at < end; at += size) {
        size = MIN((size_t)(end - at), SMALLEST_PAGE - (uintptr_t)at % SMALLEST_PAGE);
        if (!is_zero(at, size))
            memset(at, 0, size);
    }
}
