/* Decompression of sections, MiniDebugInfo and kernel modules. */
#pragma once

#include "host/base/buffer.h"

/* Whether the bytes start as gzip, xz or zstd data does. */
bool is_compressed_data(const uint8_t *bytes, size_t size);
/* Fills the empty `out` from gzip, xz, zstd or zlib data, or leaves it empty. Data that grows past
 * 64 MB plus a hundred times its size is refused. */
bool decompress(const uint8_t *bytes, size_t size, struct buffer *out, struct error *error);
