#include "target/keyed_hash.h"

#include "shared/bytes.h"
#include "target/auxv.h"

static uint64_t rotate(uint64_t value, unsigned bits)
{
    return value << bits | value >> (64 - bits);
}

static void mix(uint64_t v[4], unsigned rounds)
{
    while (rounds--) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

static void absorb(uint64_t v[4], uint64_t word)
{
    v[3] ^= word;
    mix(v, 2);
    v[0] ^= word;
}

uint64_t keyed_hash_with(const uint8_t key[16], uint64_t first, const void *bytes, size_t size)
{
    uint64_t low = bytes_u64(key, false), high = bytes_u64(key + 8, false);
    uint64_t v[4] = {low ^ 0x736f6d6570736575, high ^ 0x646f72616e646f6d, low ^ 0x6c7967656e657261,
                     high ^ 0x7465646279746573};
    uint8_t last[8] = {[7] = (uint8_t)(sizeof first + size)};
    const uint8_t *at = bytes;

    absorb(v, first);
    for (; size >= 8; size -= 8, at += 8)
        absorb(v, bytes_u64(at, false));
    memcpy(last, at, size);
    absorb(v, bytes_u64(last, false));
    v[2] ^= 0xff;
    mix(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

/* The kernel gives every program 16 random bytes. */
uint64_t keyed_hash(uint64_t first, const void *bytes, size_t size)
{
    return keyed_hash_with(auxv_address(AT_RANDOM), first, bytes, size);
}
