#include "host/link/console_text.h"

#include <ctype.h>

/* Fewer printable bytes before a line's end are more likely a packet's own. */
enum { SHORTEST_LINE = 8 };
/* So many of a packet's bytes in a row are hardly ever all printable. */
enum { LOOKALIKES_MAX = 20 };

static bool is_text(uint8_t byte)
{
    return isprint(byte) || isspace(byte) || byte == '\033';
}

/* True if the piece is a packet but for the bytes from `start` to `end`. */
static bool is_packet_without(const uint8_t *piece, size_t size, size_t start, size_t end,
                              struct console_piece *parts)
{
    uint8_t whole[PACKET_WIRE_MAX];

    if (start >= end || start + size - end > sizeof whole)
        return false;
    memcpy(mempcpy(whole, piece, start), piece + end, size - end);
    if (!packet_decode(whole, start + size - end, &parts->packet))
        return false;
    parts->text = piece + start;
    parts->text_size = end - start;
    return true;
}

/* A block of the workload's output may end anywhere in a line. It is about the longest run of text,
 * less those of the packet's bytes at either end that happen to look like text too. */
static bool mend_around_block(const uint8_t *piece, size_t size, struct console_piece *parts)
{
    size_t start = 0, length = 0;

    for (size_t at = 0, run = 0; at < size; at++) {
        run = is_text(piece[at]) ? run + 1 : 0;
        if (run > length) {
            length = run;
            start = at + 1 - run;
        }
    }
    for (size_t before = 0; length >= SHORTEST_LINE && before < LOOKALIKES_MAX; before++)
        for (size_t after = 0; after < LOOKALIKES_MAX && before + after < length; after++)
            if (is_packet_without(piece, size, start + before, start + length - after, parts))
                return true;
    return false;
}

/* No packet holds a line feed. So the text ends at the last, and the CRC says where it starts. */
static bool mend_around_lines(const uint8_t *piece, size_t size, struct console_piece *parts)
{
    const uint8_t *first = memchr(piece, '\n', size);
    const uint8_t *end = (const uint8_t *)memrchr(piece, '\n', size) + 1;

    for (size_t start = 1; start <= (size_t)(first - piece); start++)
        if (is_packet_without(piece, size, start, (size_t)(end - piece), parts))
            return true;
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
        parts->has_packet = mend_around_lines(piece, size, parts);
    if (framed && !parts->has_packet)
        parts->has_packet = mend_around_block(piece, size, parts);
    parts->damaged = framed && !parts->has_packet;
}

bool console_text_has_packet(const char *bytes, size_t size)
{
    uint8_t piece[PACKET_WIRE_MAX];
    struct packet_splitter splitter = {.piece = piece, .capacity = sizeof piece};
    const uint8_t *at = (const uint8_t *)bytes, *end = at + size;
    struct packet packet;

    while (packet_split(&splitter, &at, end))
        if (packet_decode(piece, splitter.size, &packet))
            return true;
    return false;
}

bool console_text_is_garbled(const uint8_t *text, size_t size)
{
    size_t odd = 0;

    for (size_t i = 0; i < size; i++)
        odd += !text[i] || text[i] >= 0xf8 || (text[i] < 0x80 && !is_text(text[i]));
    return odd * 16 > size;
}
