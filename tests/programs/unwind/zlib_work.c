/* Packs and unpacks text with zlib, for as many milliseconds of CPU time as the argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "zlib.h"

static unsigned char text[20000], packed[30000], unpacked[sizeof text];

int main(int count, char **words)
{
    clock_t end = (clock_t)(count > 1 ? atoi(words[1]) : 1000) * (CLOCKS_PER_SEC / 1000);

    for (int round = 0; clock() < end; round++) {
        uLongf packed_size = sizeof packed, size = sizeof unpacked;

        for (size_t at = 0; at + 32 < sizeof text;)
            at += (size_t)sprintf((char *)text + at, "line %d of %zx\n", rand() % 900, at / 64);
        if (compress2(packed, &packed_size, text, sizeof text, round % 10) != Z_OK ||
            uncompress(unpacked, &size, packed, packed_size) != Z_OK ||
            crc32(0, unpacked, size) != crc32(0, text, sizeof text))
            return 1;
    }
    return 0;
}
