/* How much the flight recorder holds, and in what pieces. It lets go of a segment at a time, and
 * each segment opens with all the mappings, which take long to read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct flight_recorder {
    uint32_t packets;  /* The least that it keeps; 0 if there is none. */
    bool dump_is_near; /* Until then it keeps all that it has room for. */
};

extern struct flight_recorder flight_recorder;

/* `mapping_bytes` are those of the segment's description of all tasks, before coding. */
bool flight_recorder_segment_is_full(uint32_t packets, uint64_t age_ms, uint32_t mapping_bytes);
/* Whether to let go of the oldest segment. `excess` counts the packets beyond those to keep. */
bool flight_recorder_holds_too_much(int excess, uint32_t newest_segment_packets);
