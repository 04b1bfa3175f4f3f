#pragma once

#include "host/base/buffer.h"

/* Appends `plain` in the gzip format. */
bool gzip_add(struct buffer *out, const struct buffer *plain, struct error *error);
