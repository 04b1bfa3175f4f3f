/* Stands in for SipHash. Without --fetch there are no tickets, and so no hash has to be secret. */
#include "target/keyed_hash.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

uint64_t keyed_hash(uint64_t first, const void *bytes, size_t size)
{
    uint64_t hash = (first + 1) * GOLDEN_RATIO;

    for (const uint8_t *at = bytes, *end = at + size; at < end; at++) {
        hash = (hash ^ *at) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return hash;
}
