#include "host/link/noise.h"

#include <ctype.h>

/* Fewer printable bytes before a line's end are more likely a frame's own. */
enum { SHORTEST_LINE = 8 };

static bool is_text(uint8_t byte)
{
    return isprint(byte) || isspace(byte) || byte == '\033';
}

/* No frame holds a line feed. So the text ends at the last, and the CRC says where it starts. */
static bool mend(const uint8_t *piece, size_t size, struct sifted *sifted)
{
    const uint8_t *first = memchr(piece, '\n', size);
    const uint8_t *end = (const uint8_t *)memrchr(piece, '\n', size) + 1;
    size_t tail = (size_t)(piece + size - end);
    uint8_t whole[FRAME_WIRE_MAX];

    for (size_t head = 1; head <= (size_t)(first - piece) && head + tail <= sizeof whole; head++) {
        memcpy(mempcpy(whole, piece, head), end, tail);
        if (frame_decode(whole, head + tail, &sifted->frame)) {
            sifted->text = piece + head;
            sifted->text_size = (size_t)(end - sifted->text);
            return true;
        }
    }
    while (first > piece && is_text(first[-1]))
        first--;
    for (end = first; end < piece + size && is_text(*end);)
        end++;
    while (end[-1] != '\n')
        end--;
    sifted->text = first;
    sifted->text_size = end - first >= SHORTEST_LINE ? (size_t)(end - first) : 0;
    return false;
}

void noise_sift(const uint8_t *piece, size_t size, struct sifted *sifted)
{
    bool framed = piece[0] == FRAME_OPEN || piece[size - 1] == FRAME_CLOSE ||
                  memchr(piece, FRAME_ESCAPE, size);

    sifted->text = piece;
    sifted->text_size = framed ? 0 : size;
    sifted->has_frame = framed && frame_decode(piece, size, &sifted->frame);
    if (framed && !sifted->has_frame && memchr(piece, '\n', size))
        sifted->has_frame = mend(piece, size, sifted);
    sifted->damaged = framed && !sifted->has_frame;
}

bool noise_is_garbled(const uint8_t *text, size_t size)
{
    size_t odd = 0;

    for (size_t i = 0; i < size; i++)
        odd += !text[i] || text[i] >= 0xf8 || (text[i] < 0x80 && !is_text(text[i]));
    return odd * 16 > size;
}
