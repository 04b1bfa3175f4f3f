#include "host/view/export/gzip.h"

#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, PLAIN_SIZE_MAX = INT32_MAX };

bool gzip_add(struct buffer *out, const struct buffer *plain, struct error *error)
{
    z_stream stream = {.next_in = (Bytef *)plain->items, .avail_in = (uInt)plain->count};

    if (plain->count > PLAIN_SIZE_MAX)
        return error_set(error, "the export would hold more than 2 GB; narrow it with --time");
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return error_set(error, "out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, plain->count);
    stream.next_out = buffer_extend(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    out->count -= stream.avail_out;
    deflateEnd(&stream);
    return true;
}
