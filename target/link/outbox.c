#include "target/link/outbox.h"

struct slot {
    uint32_t stamp;
    uint32_t samples; /* That can be decoded once this frame has arrived. */
    uint8_t size;
    bool is_key, arrived;
    uint8_t payload[FRAME_PAYLOAD_MAX];
};

struct outbox outbox;
static struct slot slots[OUTBOX_FRAMES_MAX];
static uint32_t arrived_stamp, searched, committed_samples;
static bool overflowed;

static struct slot *slot_at(uint32_t position)
{
    return &slots[position & (outbox.capacity - 1)];
}

static void open_slot(void)
{
    struct slot *slot = slot_at(outbox.filling);

    slot->size = 0;
    slot->is_key = slot->arrived = false;
}

/* The slot being filled is always free, so one stays unused. */
static void close_slot(uint32_t samples)
{
    overflowed |= outbox.filling + 1 - outbox.oldest >= outbox.capacity;
    if (overflowed)
        return;
    slot_at(outbox.filling++)->samples = samples;
    open_slot();
}

void outbox_init(uint32_t capacity)
{
    outbox.capacity = capacity;
    /* Touched now, so that the agent's memory doesn't grow later. */
    memset(slots, 0, capacity * sizeof *slots);
}

void outbox_mark_key(void)
{
    outbox.filling = outbox.committed;
    open_slot();
    slot_at(outbox.filling)->is_key = true;
}

void outbox_append(const uint8_t *bytes, size_t size)
{
    while (size && !overflowed) {
        struct slot *slot = slot_at(outbox.filling);
        size_t room = FRAME_PAYLOAD_MAX - slot->size;
        size_t part = size < room ? size : room;

        if (!room)
            close_slot(committed_samples);
        memcpy(slot->payload + slot->size, bytes, part);
        slot->size += part;
        bytes += part;
        size -= part;
    }
}

bool outbox_commit(uint32_t samples)
{
    close_slot(samples);
    if (overflowed) {
        overflowed = false;
        outbox.filling = outbox.committed;
        return false;
    }
    outbox.committed = outbox.filling;
    committed_samples = samples;
    return true;
}

static bool is_lost(const struct slot *slot)
{
    return !slot->arrived && (int32_t)(arrived_stamp - slot->stamp) > 0;
}

size_t outbox_take(uint8_t *wire, struct frame_header header)
{
    while (searched != outbox.unsent && !is_lost(slot_at(searched)))
        searched++;
    if (searched == outbox.unsent) {
        if (searched == outbox.released || searched - outbox.oldest >= STREAM_WINDOW_FRAMES)
            return 0;
        outbox.unsent++;
    }

    struct slot *slot = slot_at(searched);

    slot->stamp = ++outbox.stamp;
    header.type = slot->is_key ? FRAME_KEY : FRAME_DATA;
    header.sequence = searched++ - outbox.forgotten;
    return frame_encode(wire, &header, slot->payload, slot->size);
}

static void note_arrival(uint32_t stamp)
{
    if ((int32_t)(stamp - arrived_stamp) > 0)
        arrived_stamp = stamp;
}

static void let_go(void)
{
    outbox.samples_gone = slot_at(outbox.oldest++)->samples;
}

void outbox_acknowledge(uint32_t next, uint32_t probe_stamp, struct cursor have)
{
    next += outbox.forgotten;
    if ((int32_t)(outbox.unsent - next) < 0)
        return;
    note_arrival(probe_stamp);
    for (; (int32_t)(next - outbox.oldest) > 0; let_go())
        note_arrival(slot_at(outbox.oldest)->stamp);
    /* The latest word counts, since a host that was restarted has forgotten what lay ahead. */
    for (uint32_t position = outbox.oldest; position != outbox.unsent; position++) {
        struct slot *slot = slot_at(position);
        uint32_t bit = position - next;

        slot->arrived = bit / 8 < cursor_left(&have) && have.at[bit / 8] >> bit % 8 & 1;
        if (slot->arrived)
            note_arrival(slot->stamp);
    }
    searched = outbox.oldest;
}

void outbox_assume_delivered(uint32_t keep)
{
    while (outbox.unsent - outbox.oldest > keep)
        let_go();
    searched = outbox.unsent;
}

uint32_t outbox_forget_stretch(void)
{
    uint32_t before = outbox.samples_gone;
    uint32_t end = outbox.oldest + 1;

    while (end < outbox.committed && !slot_at(end)->is_key)
        end++;
    if (outbox.oldest != outbox.released || end >= outbox.committed)
        return 0;
    outbox.forgotten += end - outbox.oldest;
    outbox.samples_gone = slot_at(end - 1)->samples;
    outbox.oldest = outbox.unsent = outbox.released = searched = end;
    return outbox.samples_gone - before;
}
