/* The calls of a probed function whose whole duration isn't known. Times are in nanoseconds. */
#pragma once

#include "host/base/buffer.h"

/* Calls with no end in the recording, and the one that had lasted the longest. */
struct unfinished_calls {
    uint64_t count;
    uint64_t start, length;
    int32_t tid;
};

struct call_gaps {
    const char *event; /* The name of the one that has the other calls. */
    bool by_return_probe;
    uint64_t abandoned;  /* The thread was later seen further out. */
    uint64_t cut;        /* Records were lost before their ends. */
    uint64_t unbegun;    /* Only their ends were recorded. */
    uint64_t tail_calls; /* These have samples, which end at the jump. */
    struct unfinished_calls at_thread_end, at_recording_end;
    struct call_gaps *next; /* Of the next function. */
};

/* Appends lines of notes on all the functions, if there is anything to say. */
void call_gaps_describe(const struct call_gaps *first, struct buffer *lines);
