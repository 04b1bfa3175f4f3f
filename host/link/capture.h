/* Capture files: an agent's stream, stored as it arrived. */
#pragma once

#include <stddef.h>

#include "host/base/error.h"

/* Reads a capture to its end and writes it as perf.data to the seekable `out_fd`. `head` is what
 * was already read from `in_fd`. What is no capture is refused quickly, as "not a recording". */
bool capture_convert(int in_fd, const char *in_name, const void *head, size_t head_size, int out_fd,
                     const char *out_name, struct error *error);
