/* Capture files: an agent's stream, stored as it arrived. */
#pragma once

#include <stddef.h>

#include "host/link/sequencer.h"
#include "host/perfdata/recording.h"

/* Reads a capture or a journal, and writes it as perf.data to the seekable `out_fd`. `head` is what
 * was already read from `in_fd`. What is no capture is refused quickly, as "not a recording". */
bool capture_convert(int in_fd, const char *in_name, const void *head, size_t head_size, int out_fd,
                     const char *out_name, struct error *error);

struct capture_totals {
    uint64_t samples;
    struct losses losses;
};

/* The same from the start of `in_fd`, with the totals of what was written. */
bool capture_derive(int in_fd, const char *in_name, int out_fd, const char *out_name,
                    struct capture_totals *totals, struct error *error);

/* A capture's first packet is within this many bytes, which leaves room for a console's log. */
enum { CAPTURE_LEAD_MAX = 1 << 20 };

/* Gives `take` the packets of the first stream in a capture: data in order, the rest as it comes.
 */
bool capture_read(int fd, const char *name, const void *head, size_t head_size,
                  packet_take_fn *take, void *context, struct error *error);
/* The errors for input without a packet, and for a stream without its facts. */
bool capture_refuse(const char *name, struct error *error);
bool capture_refuse_factless(const char *name, struct error *error);
