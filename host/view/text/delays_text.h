/* The report of `phost delays`: what to mend, then the threads, and then the worst cycles. */
#pragma once

#include "host/base/buffer.h"
#include "host/delays/delays.h"

/* Each list has at most `rows` entries. */
void delays_print(struct buffer *out, const struct delays *delays, size_t rows);
