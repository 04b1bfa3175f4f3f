/* The payloads that steer a link: the agent's probes, and the desk's acknowledgements, which also
 * carry its requests. Writers and readers are as in messages.h. */
#pragma once

#include "shared/stream/stream.h"

/* PACKET_PROBE. In PACKET_END, the body of a MESSAGE_DONE follows. */
struct link_probe {
    uint8_t version;
    uint32_t serial;
    uint32_t oldest; /* The first sequence number that the agent can still send again. */
};

uint8_t *link_probe_put(uint8_t *at, const struct link_probe *probe);
struct link_probe link_probe_take(struct cursor *in);

/* What the desk can ask of the agent. An agent ignores a type that it doesn't know. */
enum request_type {
    REQUEST_FILE = 1, /* A ticket, and then a path. */
    REQUEST_RULES,    /* Frame rules. It is one piece, without a number, and is sent once. */
};

enum { REQUEST_MAX = FILE_REQUEST_MAX, REQUEST_PIECE_MAX = 160 };

/* A request travels in pieces, which the desk repeats until it sees the effect. */
struct request_piece {
    uint8_t type;
    uint32_t number;              /* Rises from one request to the next. */
    uint32_t total, offset, size; /* With a `size` of 0, there is no request. */
    uint8_t bytes[REQUEST_PIECE_MAX];
};

/* PACKET_ACK. A bit follows for each packet from its sequence number on: 1 if that has arrived. */
struct acknowledgement {
    uint8_t flags;         /* Of enum ack_flag. */
    uint32_t probe_serial; /* Of the last probe that arrived. */
    struct request_piece request;
};

uint8_t *acknowledgement_put(uint8_t *at, const struct acknowledgement *ack);
void acknowledgement_take(struct cursor *in, struct acknowledgement *ack);
