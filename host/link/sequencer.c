#include "host/link/sequencer.h"

bool sequencer_skip(struct sequencer *sequencer, uint32_t sequence, struct error *error)
{
    while (sequencer->held_count) {
        unsigned slot = sequencer->next % STREAM_WINDOW_PACKETS;

        if (sequencer->held[slot]) {
            sequencer->held[slot] = false;
            sequencer->held_count--;
            if (!sequencer->take(sequencer->context, &sequencer->packets[slot], error))
                return false;
        } else if (sequencer->next >= sequence) {
            break;
        }
        sequencer->next++;
    }
    if (sequencer->next < sequence)
        sequencer->next = sequence;
    return true;
}

bool sequencer_add(struct sequencer *sequencer, const struct packet *packet, struct error *error)
{
    uint32_t sequence = packet->header.sequence;
    unsigned slot = sequence % STREAM_WINDOW_PACKETS;

    if (sequence >= STREAM_WINDOW_PACKETS &&
        !sequencer_skip(sequencer, sequence - STREAM_WINDOW_PACKETS + 1, error))
        return false;
    if (sequence < sequencer->next || sequencer->held[slot])
        return true;
    sequencer->packets[slot] = *packet;
    sequencer->held[slot] = true;
    sequencer->held_count++;
    return sequencer_skip(sequencer, 0, error);
}

bool sequencer_flush(struct sequencer *sequencer, struct error *error)
{
    while (sequencer->held_count)
        if (!sequencer_skip(sequencer, ++sequencer->next, error))
            return false;
    return true;
}

size_t sequencer_bitmap(const struct sequencer *sequencer, uint8_t bits[STREAM_WINDOW_PACKETS / 8])
{
    size_t size = 0;

    memset(bits, 0, STREAM_WINDOW_PACKETS / 8);
    for (unsigned i = 0; sequencer->held_count && i < STREAM_WINDOW_PACKETS; i++) {
        if (sequencer->held[(sequencer->next + i) % STREAM_WINDOW_PACKETS]) {
            bits[i / 8] |= 1U << i % 8;
            size = i / 8 + 1;
        }
    }
    return size;
}
