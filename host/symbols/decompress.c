#include "host/symbols/decompress.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "host/base/memory.h"

enum { CHUNK = 256 << 10, ALWAYS_ALLOWED = 64 << 20, RATIO_MAX = 100, XZ_MEMORY_MAX = 256 << 20 };

/* Each appends to `out` until the data ends, which gives true, is damaged or passes `limit`. */
typedef bool decompress_fn(const uint8_t *bytes, size_t size, size_t limit, struct buffer *out);

static bool decompress_deflate(const uint8_t *bytes, size_t size, size_t limit, struct buffer *out)
{
    enum { ZLIB_OR_GZIP = MAX_WBITS + 32 };
    z_stream stream = {.next_in = bytes, .avail_in = size > UINT_MAX ? UINT_MAX : (uInt)size};
    int status = inflateInit2(&stream, ZLIB_OR_GZIP);

    while (status == Z_OK && out->count <= limit) {
        stream.next_out = buffer_extend(out, CHUNK);
        stream.avail_out = CHUNK;
        status = inflate(&stream, Z_NO_FLUSH);
        out->count -= stream.avail_out;
    }
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR)
        memory_require(NULL);
    return status == Z_STREAM_END;
}

static bool decompress_xz(const uint8_t *bytes, size_t size, size_t limit, struct buffer *out)
{
    lzma_stream stream = {.next_in = bytes, .avail_in = size};
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_MAX, 0);

    while (status == LZMA_OK && out->count <= limit) {
        stream.next_out = buffer_extend(out, CHUNK);
        stream.avail_out = CHUNK;
        status = lzma_code(&stream, LZMA_FINISH);
        out->count -= stream.avail_out;
    }
    lzma_end(&stream);
    if (status == LZMA_MEM_ERROR)
        memory_require(NULL);
    return status == LZMA_STREAM_END;
}

static bool decompress_zstd(const uint8_t *bytes, size_t size, size_t limit, struct buffer *out)
{
    ZSTD_DCtx *context = memory_require(ZSTD_createDCtx());
    ZSTD_inBuffer input = {bytes, size, 0};
    size_t wanted;
    bool more;

    /* A linker that compresses in parallel writes several frames. */
    do {
        ZSTD_outBuffer output = {buffer_extend(out, CHUNK), CHUNK, 0};

        wanted = ZSTD_decompressStream(context, &output, &input);
        out->count -= CHUNK - output.pos;
        more = input.pos < size || (wanted && output.pos == CHUNK);
    } while (more && !ZSTD_isError(wanted) && out->count <= limit);
    ZSTD_freeDCtx(context);
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation)
        memory_require(NULL);
    return !wanted && !more;
}

static decompress_fn *find_format(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic;
        decompress_fn *decompress;
    } formats[] = {
        {"\x1f\x8b", decompress_deflate},
        {"\3757zXZ", decompress_xz},
        {"\x28\xb5\x2f\xfd", decompress_zstd},
    };

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);

        if (size >= length && memcmp(bytes, formats[i].magic, length) == 0)
            return formats[i].decompress;
    }
    return NULL;
}

bool is_compressed_data(const uint8_t *bytes, size_t size)
{
    return find_format(bytes, size) != NULL;
}

bool decompress(const uint8_t *bytes, size_t size, struct buffer *out, struct error *error)
{
    decompress_fn *format = find_format(bytes, size);
    size_t limit = ALWAYS_ALLOWED + size * RATIO_MAX;

    if ((format ? format : decompress_deflate)(bytes, size, limit, out))
        return true;
    if (out->count > limit)
        error_set(error, "its compressed data grows past the limit of %zu MB; decompress it first",
                  limit >> 20);
    else
        error_set(error, "its compressed data is damaged or cut short; copy the file again");
    vec_deinit(out);
    return false;
}
