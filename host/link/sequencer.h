/* Puts data packets back in order, and drops repeats. Set `take` and `context` in a zeroed one. */
#pragma once

#include "host/base/error.h"
#include "shared/stream/packet.h"
#include "shared/stream/stream.h"

typedef bool packet_take_fn(void *context, const struct packet *packet, struct error *error);

struct sequencer {
    packet_take_fn *take;
    void *context;
    uint32_t next;
    unsigned held_count;
    bool held[STREAM_WINDOW_PACKETS];
    struct packet packets[STREAM_WINDOW_PACKETS];
};

/* A packet too far ahead gives up on those that the agent can no longer have. */
bool sequencer_add(struct sequencer *sequencer, const struct packet *packet, struct error *error);
/* Stops waiting for the packets before `sequence`. */
bool sequencer_skip(struct sequencer *sequencer, uint32_t sequence, struct error *error);
/* Stops waiting for any packet before the last that it holds. */
bool sequencer_flush(struct sequencer *sequencer, struct error *error);
/* A bit for each packet from `next` on that it holds. Returns the bytes that matter. */
size_t sequencer_bitmap(const struct sequencer *sequencer, uint8_t bits[STREAM_WINDOW_PACKETS / 8]);
