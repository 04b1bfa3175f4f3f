#include "target/link/flight_recorder.h"

#include "shared/stream/packet.h"
#include "target/link/retransmit.h"

enum {
    SEGMENT_PACKETS = 192,
    SEGMENT_LEAST_MS = 1000,
    EXCESS_MAX = 232, /* Just short of where the sender begins to thin samples. */
};

struct flight_recorder flight_recorder;

uint32_t flight_recorder_position(void)
{
    return retransmit.committed;
}

bool flight_recorder_still_has(uint32_t position)
{
    return (int32_t)(position - retransmit.oldest) >= 0;
}

/* A segment is short enough to keep near the size that was asked for, unless that would make it
 * mostly mappings, or very brief. Two always fit. */
bool flight_recorder_segment_is_full(uint32_t packets, uint64_t age_ms, uint32_t mapping_bytes)
{
    if (packets >= (flight_recorder.packets + SEGMENT_PACKETS) / 2)
        return true;
    if (packets < mapping_bytes / 2 / PACKET_PAYLOAD_MAX)
        return false;
    return packets >= SEGMENT_PACKETS ||
           (packets >= flight_recorder.packets / 2 && age_ms >= SEGMENT_LEAST_MS);
}

uint32_t flight_recorder_packets_to_keep(int excess)
{
    if (excess >= EXCESS_MAX)
        return 0;
    return flight_recorder.dump_is_near ? UINT32_MAX : flight_recorder.packets;
}
