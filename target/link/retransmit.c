#include "target/link/retransmit.h"

#include <sys/mman.h>

struct queued_packet {
    uint32_t serial;
    uint32_t samples; /* That can be decoded once this packet has arrived. */
    uint8_t size;
    bool is_key, arrived;
    uint8_t payload[PACKET_PAYLOAD_MAX];
};

struct retransmit_queue retransmit;
static struct queued_packet *slots;
static uint32_t first_position; /* One that lies in the first slot. */
static uint32_t arrived_serial, searched, committed_samples;
static bool overflowed;

static struct queued_packet *slot_at(uint32_t position)
{
    return &slots[(position - first_position) & (retransmit.capacity - 1)];
}

static void open_slot(void)
{
    struct queued_packet *slot = slot_at(retransmit.filling);

    slot->size = 0;
    slot->is_key = slot->arrived = false;
}

/* The slot being filled is always free, so one stays unused. */
static void close_slot(uint32_t samples)
{
    overflowed |= retransmit.filling + 1 - retransmit.oldest >= retransmit.capacity;
    if (overflowed)
        return;
    slot_at(retransmit.filling++)->samples = samples;
    open_slot();
}

bool retransmit_init(uint32_t packets)
{
    retransmit.capacity = RETRANSMIT_PACKETS;
    while (retransmit.capacity < packets)
        retransmit.capacity *= 2;

    /* A flight recorder will fill its queue, so a lack of memory had better show now. */
    int populate = packets > RETRANSMIT_PACKETS ? MAP_POPULATE : 0;

    slots = mmap(NULL, retransmit.capacity * sizeof *slots, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | populate, -1, 0);
    return slots != MAP_FAILED;
}

void retransmit_mark_key(void)
{
    retransmit.filling = retransmit.committed;
    open_slot();
    slot_at(retransmit.filling)->is_key = true;
}

void retransmit_append(const uint8_t *bytes, size_t size)
{
    while (size && !overflowed) {
        struct queued_packet *slot = slot_at(retransmit.filling);
        size_t room = PACKET_PAYLOAD_MAX - slot->size;
        size_t part = size < room ? size : room;

        if (!room)
            close_slot(committed_samples);
        memcpy(slot->payload + slot->size, bytes, part);
        slot->size += part;
        bytes += part;
        size -= part;
    }
}

bool retransmit_commit(uint32_t samples)
{
    close_slot(samples);
    if (overflowed) {
        overflowed = false;
        retransmit.filling = retransmit.committed;
        return false;
    }
    retransmit.committed = retransmit.filling;
    committed_samples = samples;
    return true;
}

static bool is_lost(const struct queued_packet *slot)
{
    return !slot->arrived && (int32_t)(arrived_serial - slot->serial) > 0;
}

size_t retransmit_take(uint8_t *wire, struct packet_header header)
{
    while (searched != retransmit.unsent && !is_lost(slot_at(searched)))
        searched++;
    if (searched == retransmit.unsent) {
        if (searched == retransmit.released ||
            searched - retransmit.oldest >= STREAM_WINDOW_PACKETS)
            return 0;
        retransmit.unsent++;
    }

    struct queued_packet *slot = slot_at(searched);

    slot->serial = ++retransmit.serial;
    header.type = slot->is_key ? PACKET_KEY : PACKET_DATA;
    header.sequence = searched++ - retransmit.forgotten;
    return packet_encode(wire, &header, slot->payload, slot->size);
}

static void note_arrival(uint32_t serial)
{
    if ((int32_t)(serial - arrived_serial) > 0)
        arrived_serial = serial;
}

static void drop_oldest(void)
{
    retransmit.samples_gone = slot_at(retransmit.oldest++)->samples;
    /* An empty queue starts over, so that a link that keeps up touches only the first slots. */
    if (retransmit.oldest == retransmit.filling) {
        memmove(slots, slot_at(retransmit.filling), sizeof *slots);
        first_position = retransmit.filling;
    }
}

void retransmit_acknowledge(uint32_t next, uint32_t probe_serial, struct cursor have)
{
    next += retransmit.forgotten;
    if ((int32_t)(retransmit.unsent - next) < 0)
        return;
    note_arrival(probe_serial);
    for (; (int32_t)(next - retransmit.oldest) > 0; drop_oldest())
        note_arrival(slot_at(retransmit.oldest)->serial);
    /* The latest word counts, since a desk that was restarted has forgotten what lay ahead. */
    for (uint32_t position = retransmit.oldest; position != retransmit.unsent; position++) {
        struct queued_packet *slot = slot_at(position);
        uint32_t bit = position - next;

        slot->arrived = bit / 8 < cursor_left(&have) && have.at[bit / 8] >> bit % 8 & 1;
        if (slot->arrived)
            note_arrival(slot->serial);
    }
    searched = retransmit.oldest;
}

void retransmit_assume_delivered(uint32_t keep)
{
    while (retransmit.unsent - retransmit.oldest > keep)
        drop_oldest();
    searched = retransmit.unsent;
}

uint32_t retransmit_forget_segment(uint32_t keep)
{
    uint32_t before = retransmit.samples_gone;
    uint32_t end = retransmit.oldest + 1;

    while (end < retransmit.committed && !slot_at(end)->is_key)
        end++;
    if (retransmit.oldest != retransmit.released || end >= retransmit.committed ||
        retransmit.committed - end <= keep)
        return 0;
    retransmit.forgotten += end - retransmit.oldest;
    retransmit.samples_gone = slot_at(end - 1)->samples;
    retransmit.oldest = retransmit.unsent = retransmit.released = searched = end;
    return retransmit.samples_gone - before;
}
