/* Delays as JSON, for `phost delays --json` and for the page. docs/delays.md has the format. */
#pragma once

#include "host/base/buffer.h"
#include "host/delays/delays.h"

/* Adds its members to the open object, with at most `late_max` late cycles. */
void delays_add_json(struct buffer *out, const struct delays *delays, size_t late_max);
