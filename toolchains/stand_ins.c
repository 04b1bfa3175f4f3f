/* Empty versions of library functions that the agent links but has no use for. They are for our
 * own builds, where size counts; a build from an SDK leaves them out. */
#include <stdlib.h>
#include <zlib.h>

/* All that is ever allocated is the answer to one look-up of a host's name. With no free() of its
 * own to serve, musl links its simplest malloc(). */
void free(void *memory) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    (void)memory;
}

/* A raw deflate stream has no checksum. */
uLong adler32(uLong sum, const Bytef *bytes, uInt size)
{
    (void)bytes;
    (void)size;
    return sum;
}
