/* How much the flight recorder holds, and in what pieces. It lets go of a segment at a time, and
 * each segment describes the tasks afresh, which takes long. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "target/parts.h"

struct flight_recorder {
    uint32_t packets;  /* The least that it keeps; 0 if there is none. */
    uint32_t segments; /* How many it has begun. */
    bool dump_is_near; /* Until then it keeps all that it has room for. */
    /* From a dump until the second one, which brings its names; and at the recording's end. */
    bool awaits_names;
    /* Some of those names are in its segments, so until the next dump it sends each batch. */
    bool lets_through;
    bool log_is_full; /* So the segments have the newer names of files and kernel functions too. */
};

extern struct flight_recorder flight_recorder;

static inline bool flight_recorder_is_on(void)
{
    return HAS_FLIGHT_RECORDER && flight_recorder.packets;
}

static inline bool flight_recorder_awaits_names(void)
{
    return HAS_FLIGHT_RECORDER && flight_recorder.awaits_names;
}

static inline bool flight_recorder_lets_through(void)
{
    return HAS_FLIGHT_RECORDER && flight_recorder.lets_through;
}

/* The place in the stream of what has just been coded. */
uint32_t flight_recorder_position(void);
bool flight_recorder_still_has(uint32_t position);
/* `mapping_bytes` are those of the segment's description of all tasks, before coding. */
bool flight_recorder_segment_is_full(uint32_t packets, uint64_t age_ms, uint32_t mapping_bytes);
/* What must be left if it lets go of a segment. `excess` counts the packets beyond its size. */
uint32_t flight_recorder_packets_to_keep(int excess);
