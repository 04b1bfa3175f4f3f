/* Cuts a stream into perf.data files that each stand alone. Every record goes into exactly one, and
 * each begins with all that the stream has said so far of the board, its files and its tasks. The
 * agent knows nothing of this, so it works on any link, and on a capture. */
#pragma once

#include "host/link/receiver.h"
#include "host/symbols/resolver.h"

/* One of `nanoseconds` and `bytes` is set. */
struct rotation_options {
    const char *output;
    uint64_t nanoseconds, bytes;
    uint64_t max_files; /* 0 for no limit. */
    const struct resolver_options *symbols;
};

/* Reads the value of --switch-output, such as "10m" or "64M". */
bool rotation_parse_threshold(struct rotation_options *options, const char *text,
                              struct error *error);

/* Its `create` takes a struct rotation_options, which must outlive the receiver. */
extern const struct keeper_type rotation_keeper;
