/* A Telnet client's protocol (RFC 854) and its control of a serial port (RFC 2217), from bytes to
 * bytes. It asks for 8-bit data without go-aheads, lets the server echo, and refuses all else. */
#pragma once

#include "host/base/buffer.h"

enum { TELNET_SUBNEGOTIATION_MAX = 256 };

enum telnet_option_state { TELNET_OFF, TELNET_ASKED, TELNET_ON };

struct telnet {
    bool wants_port;
    unsigned wanted_baud;
    uint8_t ours[256], theirs[256]; /* enum telnet_option_state, by the option's number. */
    unsigned baud;                  /* As the server last reported it; 0 until then. */

    uint8_t state, verb;
    uint8_t subnegotiation[TELNET_SUBNEGOTIATION_MAX];
    size_t subnegotiation_size;
};

/* With `wants_port`, the server's port is set to 8N1 without flow control, and to `baud` unless
 * that is 0. Whatever is for the server is appended to `to_server`. */
void telnet_init(struct telnet *telnet, bool wants_port, unsigned baud, struct buffer *to_server);
void telnet_send(const struct telnet *telnet, const uint8_t *bytes, size_t size,
                 struct buffer *to_server);
/* Takes the protocol out of the server's bytes, in place, and returns how many are left. */
size_t telnet_receive(struct telnet *telnet, uint8_t *bytes, size_t size, struct buffer *to_server);
/* Whether the server has refused RFC 2217. */
bool telnet_lacks_port(const struct telnet *telnet);
