/* Tells the packets on a link from what else a console carries: the workload's output and kernel
 * messages, which may come in the middle of a packet. */
#pragma once

#include "shared/stream/packet.h"

enum { CONSOLE_PIECE_MAX = 8192 };

struct console_piece {
    bool has_packet, damaged;
    struct packet packet;
    const uint8_t *text; /* Within the piece. */
    size_t text_size;
};

/* For a piece from packet_split(). A packet that text cut in two is put together. */
void console_text_separate(const uint8_t *piece, size_t size, struct console_piece *parts);
/* True if an undamaged packet is among the bytes. */
bool console_text_has_packet(const char *bytes, size_t size);
/* True for bytes that look like text sent at another baud rate. */
bool console_text_is_garbled(const uint8_t *text, size_t size);
