#pragma once

#include "host/base/buffer.h"

/* Appends `plain` in the gzip format, or tells the user how to make it small enough. */
bool compress_output(struct buffer *out, const struct buffer *plain, struct error *error);
