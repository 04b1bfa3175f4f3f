#include "shared/stream/packet.h"

#include "shared/crc32.h"
#include "shared/cursor.h"

enum { HEARD_BIT = 0x80, ESCAPE_FLIP = 0x40, XON = 0x11, XOFF = 0x13, DELETE = 0x7f };

/* Some Telnet servers, such as QEMU's and old busybox's, don't escape it or unescape it. */
enum { TELNET_IAC = 0xff };

/* NUL, ^C, ^D, tab, LF, CR, XON, XOFF, ^Z and ^\. Acknowledgements avoid every control byte, since
 * a late one is typed into the board's shell. */
#define TERMINAL_BYTES 0x140a2619U

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return crc32_add(0, bytes, size);
}

size_t packet_encode(uint8_t *wire, const struct packet_header *header, const void *payload,
                     size_t size)
{
    uint32_t controls = header->type == PACKET_ACK ? UINT32_MAX : TERMINAL_BYTES;
    uint8_t body[PACKET_BODY_MAX];
    uint8_t *out = wire;

    body[0] = header->type | (header->heard ? HEARD_BIT : 0);
    bytes_store(body + 1, header->stream, 2, false);

    uint8_t *end = mempcpy(varint_put(body + 3, header->sequence), payload, size);

    bytes_store(end, checksum(body, (size_t)(end - body)), 4, false);
    *out++ = PACKET_OPEN;
    for (const uint8_t *at = body; at < end + 4; at++) {
        uint8_t byte = *at;

        if (byte < 32 ? controls >> byte & 1
                      : byte == DELETE || byte == TELNET_IAC ||
                            (byte >= PACKET_OPEN && byte <= PACKET_ESCAPE)) {
            *out++ = PACKET_ESCAPE;
            byte ^= ESCAPE_FLIP;
        }
        *out++ = byte;
    }
    *out++ = PACKET_CLOSE;
    return (size_t)(out - wire);
}

bool packet_decode(const uint8_t *wire, size_t size, struct packet *packet)
{
    uint8_t body[PACKET_BODY_MAX];
    size_t length = 0;
    uint8_t flip = 0;

    /* The CRC vouches for a packet that lost a marker. */
    for (size_t i = size && wire[0] == PACKET_OPEN; i < size && wire[i] != PACKET_CLOSE; i++) {
        if (wire[i] == PACKET_ESCAPE) {
            flip = ESCAPE_FLIP;
            continue;
        }
        if (length == sizeof body)
            return false;
        body[length++] = wire[i] ^ flip;
        flip = 0;
    }
    if (length < 8 || checksum(body, length - 4) != bytes_u32(body + length - 4, false))
        return false;

    struct cursor in = cursor_over(body + 3, length - 7, false);

    packet->header = (struct packet_header){body[0] & ~HEARD_BIT, body[0] & HEARD_BIT,
                                            bytes_u16(body + 1, false), (uint32_t)cursor_uleb(&in)};
    packet->size = cursor_left(&in);
    if (in.failed || packet->size > PACKET_PAYLOAD_MAX)
        return false;
    memcpy(packet->payload, in.at, packet->size);
    return true;
}

bool packet_split(struct packet_splitter *splitter, const uint8_t **at, const uint8_t *end)
{
    size_t size = splitter->complete ? 0 : splitter->size;
    const uint8_t *next = *at;
    bool complete = false;

    while (next < end && !complete) {
        uint8_t byte = *next;

        if (byte == PACKET_OPEN && size) {
            complete = true;
            break;
        }
        next++;
        if (byte == XON || byte == XOFF)
            continue;
        splitter->piece[size++] = byte;
        complete = byte == PACKET_CLOSE || size == splitter->capacity ||
                   (byte == '\n' && splitter->piece[0] != PACKET_OPEN);
    }
    *at = next;
    splitter->size = size;
    splitter->complete = complete;
    return complete;
}
