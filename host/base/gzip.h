#pragma once

#include "host/base/buffer.h"

enum gzip_level { GZIP_DEFAULT, GZIP_BEST };
enum { GZIP_INPUT_MAX = INT32_MAX };

/* Appends at most GZIP_INPUT_MAX bytes in the gzip format. */
void gzip_add(struct buffer *out, const void *bytes, size_t size, enum gzip_level level);
