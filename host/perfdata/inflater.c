#include "host/perfdata/inflater.h"

#include <zstd_errors.h>

#include "host/base/memory.h"
#include "host/perfdata/format.h"

enum { STEP = 256 << 10 };

void inflater_feed(struct inflater *inflater, const void *bytes, size_t size)
{
    if (!inflater->zstd) {
        inflater->zstd = memory_require(ZSTD_createDCtx());
        ZSTD_DCtx_setParameter(inflater->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_MAX);
        vec_reserve(&inflater->output, STEP);
    }
    inflater->input = (ZSTD_inBuffer){bytes, size, 0};
    inflater->total_in += size;
    inflater->drained = false;
}

static bool inflate_step(struct inflater *inflater, struct error *error)
{
    struct buffer *output = &inflater->output;
    size_t kept = inflater_size(inflater);

    memmove(output->items, inflater_bytes(inflater), kept);
    inflater->taken = 0;
    vec_reserve(output, kept + STEP);

    ZSTD_outBuffer to = {output->items, output->capacity, kept};
    size_t result = ZSTD_decompressStream(inflater->zstd, &to, &inflater->input);

    output->count = to.pos;
    inflater->total_out += to.pos - kept;
    inflater->too_much = inflater->total_out > INFLATION_GRACE + inflater->total_in * INFLATION_MAX;
    inflater->drained = ZSTD_isError(result) || inflater->too_much ||
                        (inflater->input.pos == inflater->input.size && to.pos < to.size);
    memory_require(ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? NULL : output);
    if (ZSTD_isError(result))
        return error_set(error, "compressed data is damaged (%s)", ZSTD_getErrorName(result));
    return !inflater->too_much ||
           error_set(error,
                     "compressed data grows over %d times, which is the limit; record without -z",
                     INFLATION_MAX);
}

bool inflater_fill(struct inflater *inflater, size_t wanted, struct error *error)
{
    while (inflater->zstd && !inflater->drained && inflater_size(inflater) < wanted)
        if (!inflate_step(inflater, error))
            return false;
    return true;
}

void inflater_deinit(struct inflater *inflater)
{
    ZSTD_freeDCtx(inflater->zstd);
    vec_deinit(&inflater->output);
}
