/* One zstd stream that arrives in pieces, decompressed only as far as its reader asks. A zeroed
 * one is ready. */
#pragma once

#include <zstd.h>

#include "host/base/buffer.h"

struct inflater {
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer input;
    struct buffer output;
    size_t taken; /* Of `output`. The reader advances it. */
    uint64_t total_in, total_out;
    bool drained;  /* The input so far gives no more output. */
    bool too_much; /* It failed because of INFLATION_MAX, not of damage. */
};

/* The bytes stay the caller's, until the inflater is drained. */
void inflater_feed(struct inflater *inflater, const void *bytes, size_t size);
/* Makes `wanted` bytes ready, or as many as the input gives. Those that were ready may move. */
bool inflater_fill(struct inflater *inflater, size_t wanted, struct error *error);
void inflater_deinit(struct inflater *inflater);

static inline size_t inflater_size(const struct inflater *inflater)
{
    return inflater->output.count - inflater->taken;
}

static inline const uint8_t *inflater_bytes(const struct inflater *inflater)
{
    return (const uint8_t *)inflater->output.items + inflater->taken;
}
