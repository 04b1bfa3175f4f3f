#include "host/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "host/base/memory.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

void gzip_add(struct buffer *out, const void *bytes, size_t size, enum gzip_level level)
{
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)size};

    deflateInit2(&stream, level == GZIP_BEST ? Z_BEST_COMPRESSION : Z_DEFAULT_COMPRESSION,
                 Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    memory_require(stream.state);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    stream.next_out = buffer_extend(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    out->count -= stream.avail_out;
    deflateEnd(&stream);
}
