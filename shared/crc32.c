#include "shared/crc32.h"

#define REVERSED_POLYNOMIAL 0xedb88320U

static uint32_t remainders[256];

/* Before main(), so that threads needn't agree on who does it. */
__attribute__((constructor)) static void fill_remainders(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t rest = byte;

        for (unsigned bit = 0; bit < 8; bit++)
            rest = rest >> 1 ^ (rest & 1 ? REVERSED_POLYNOMIAL : 0);
        remainders[byte] = rest;
    }
}

uint32_t crc32_add(uint32_t crc, const void *bytes, size_t size)
{
    crc = ~crc;
    for (const uint8_t *at = bytes, *end = at + size; at < end; at++)
        crc = crc >> 8 ^ remainders[(uint8_t)(crc ^ *at)];
    return ~crc;
}
