/* Puts data frames back in order, and drops repeats. Set `take` and `context` in a zeroed one. */
#pragma once

#include "host/base/error.h"
#include "shared/frame.h"
#include "shared/stream.h"

typedef bool frame_take_fn(void *context, const struct link_frame *frame, struct error *error);

struct sequencer {
    frame_take_fn *take;
    void *context;
    uint32_t next;
    unsigned held_count;
    bool held[STREAM_WINDOW_FRAMES];
    struct link_frame frames[STREAM_WINDOW_FRAMES];
};

/* A frame too far ahead gives up on those that the agent can no longer have. */
bool sequencer_add(struct sequencer *sequencer, const struct link_frame *frame,
                   struct error *error);
/* Stops waiting for the frames before `sequence`. */
bool sequencer_skip(struct sequencer *sequencer, uint32_t sequence, struct error *error);
/* Stops waiting for any frame before the last that it holds. */
bool sequencer_flush(struct sequencer *sequencer, struct error *error);
/* A bit for each frame from `next` on that it holds. Returns the bytes that matter. */
size_t sequencer_bitmap(const struct sequencer *sequencer, uint8_t bits[STREAM_WINDOW_FRAMES / 8]);
