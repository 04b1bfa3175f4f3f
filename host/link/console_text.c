#include "host/link/console_text.h"

#include <ctype.h>

/* Fewer printable bytes before a line's end are more likely a packet's own. */
enum { SHORTEST_LINE = 8 };

static bool is_text(uint8_t byte)
{
    return isprint(byte) || isspace(byte) || byte == '\033';
}

/* No packet holds a line feed. So the text ends at the last, and the CRC says where it starts. */
static bool mend(const uint8_t *piece, size_t size, struct console_piece *parts)
{
    const uint8_t *first = memchr(piece, '\n', size);
    const uint8_t *end = (const uint8_t *)memrchr(piece, '\n', size) + 1;
    size_t tail = (size_t)(piece + size - end);
    uint8_t whole[PACKET_WIRE_MAX];

    for (size_t head = 1; head <= (size_t)(first - piece) && head + tail <= sizeof whole; head++) {
        memcpy(mempcpy(whole, piece, head), end, tail);
        if (packet_decode(whole, head + tail, &parts->packet)) {
            parts->text = piece + head;
            parts->text_size = (size_t)(end - parts->text);
            return true;
        }
    }
    while (first > piece && is_text(first[-1]))
        first--;
    for (end = first; end < piece + size && is_text(*end);)
        end++;
    while (end[-1] != '\n')
        end--;
    parts->text = first;
    parts->text_size = end - first >= SHORTEST_LINE ? (size_t)(end - first) : 0;
    return false;
}

void console_text_separate(const uint8_t *piece, size_t size, struct console_piece *parts)
{
    bool framed = piece[0] == PACKET_OPEN || piece[size - 1] == PACKET_CLOSE ||
                  memchr(piece, PACKET_ESCAPE, size);

    parts->text = piece;
    parts->text_size = framed ? 0 : size;
    parts->has_packet = framed && packet_decode(piece, size, &parts->packet);
    if (framed && !parts->has_packet && memchr(piece, '\n', size))
        parts->has_packet = mend(piece, size, parts);
    parts->damaged = framed && !parts->has_packet;
}

bool console_text_is_garbled(const uint8_t *text, size_t size)
{
    size_t odd = 0;

    for (size_t i = 0; i < size; i++)
        odd += !text[i] || text[i] >= 0xf8 || (text[i] < 0x80 && !is_text(text[i]));
    return odd * 16 > size;
}
