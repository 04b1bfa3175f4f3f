/* Packets: what a link carries. Each has a CRC and lies between two marker bytes that occur nowhere
 * else in it, so a reader finds the next one after any garbage. No packet holds a byte that a
 * terminal or software flow control acts on. */
#pragma once

#include <stddef.h>

#include "shared/bytes.h"

enum {
    PACKET_OPEN = 0xf5, /* None of the three occurs in UTF-8. */
    PACKET_CLOSE = 0xf6,
    PACKET_ESCAPE = 0xf7,
    PACKET_PAYLOAD_MAX = 244,
    PACKET_BODY_MAX = 3 + 5 + PACKET_PAYLOAD_MAX + 4,
    PACKET_WIRE_MAX = 2 + 2 * PACKET_BODY_MAX,
};

enum packet_type {
    PACKET_DATA,
    PACKET_KEY, /* Data with which the codec and deflate start afresh. */
    PACKET_PROBE,
    PACKET_END,
    PACKET_ACK,
    PACKET_HELLO,
    PACKET_WELCOME,
    PACKET_REFUSED,
};

struct packet_header {
    uint8_t type;
    bool heard;      /* From the agent: it hears the host, so it will send lost packets again. */
    uint16_t stream; /* Tells one run of the agent from another. 0 until it is known. */
    uint32_t sequence;
};

struct packet {
    struct packet_header header;
    size_t size;
    uint8_t payload[PACKET_PAYLOAD_MAX];
};

/* Returns the size on the wire, at most PACKET_WIRE_MAX. */
size_t packet_encode(uint8_t *wire, const struct packet_header *header, const void *payload,
                     size_t size);
/* False unless the piece is one undamaged packet. */
bool packet_decode(const uint8_t *wire, size_t size, struct packet *packet);

/* Cuts arriving bytes into pieces: each is a packet, a line of other bytes, or debris. */
struct packet_splitter {
    uint8_t *piece; /* The caller's, of at least PACKET_WIRE_MAX bytes. */
    size_t capacity, size;
    bool complete;
};

/* Consumes bytes, and returns true as soon as `piece` is complete. */
bool packet_split(struct packet_splitter *splitter, const uint8_t **at, const uint8_t *end);
