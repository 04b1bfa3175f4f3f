/* Frames: what a link carries. Each has a CRC and lies between two marker bytes that occur nowhere
 * else in it, so a reader finds the next one after any garbage. No frame holds a byte that a
 * terminal or software flow control acts on. */
#pragma once

#include <stddef.h>

#include "shared/bytes.h"

enum {
    FRAME_OPEN = 0xf5, /* None of the three occurs in UTF-8. */
    FRAME_CLOSE = 0xf6,
    FRAME_ESCAPE = 0xf7,
    FRAME_PAYLOAD_MAX = 244,
    FRAME_BODY_MAX = 3 + 5 + FRAME_PAYLOAD_MAX + 4,
    FRAME_WIRE_MAX = 2 + 2 * FRAME_BODY_MAX,
};

enum frame_type {
    FRAME_DATA,
    FRAME_KEY, /* Data with which the codec and deflate start afresh. */
    FRAME_PROBE,
    FRAME_END,
    FRAME_ACK,
    FRAME_HELLO,
    FRAME_WELCOME,
    FRAME_REFUSED,
};

struct frame_header {
    uint8_t type;
    bool heard;      /* From the agent: it hears the host, so it will send lost frames again. */
    uint16_t stream; /* Tells one run of the agent from another. 0 until it is known. */
    uint32_t sequence;
};

struct link_frame {
    struct frame_header header;
    size_t size;
    uint8_t payload[FRAME_PAYLOAD_MAX];
};

/* Returns the size on the wire, at most FRAME_WIRE_MAX. */
size_t frame_encode(uint8_t *wire, const struct frame_header *header, const void *payload,
                    size_t size);
/* False unless the piece is one undamaged frame. */
bool frame_decode(const uint8_t *wire, size_t size, struct link_frame *frame);

/* Cuts arriving bytes into pieces: each is a frame, a line of other bytes, or debris. */
struct frame_splitter {
    uint8_t *piece; /* The caller's, of at least FRAME_WIRE_MAX bytes. */
    size_t capacity, size;
    bool complete;
};

/* Consumes bytes, and returns true as soon as `piece` is complete. */
bool frame_split(struct frame_splitter *splitter, const uint8_t **at, const uint8_t *end);
