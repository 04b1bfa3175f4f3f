#include "host/view/common/compress.h"

#include "host/base/gzip.h"

bool compress_output(struct buffer *out, const struct buffer *plain, struct error *error)
{
    if (plain->count > GZIP_INPUT_MAX)
        return error_set(error, "the export would hold more than 2 GB; narrow it with --time");
    gzip_add(out, plain->items, plain->count, GZIP_DEFAULT);
    return true;
}
