#include "target/sources/perf/ring.h"

#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "shared/bytes.h"
#include "shared/sparse.h"
#include "target/native_cpu.h"

enum { LONG_MAPPING_RECORD = 1024, LOST_AND_SWITCH = 104 };

typedef uint32_t __attribute__((may_alias)) position;

/* For a record that wraps around its ring's end, or isn't aligned. */
static SPARSE union {
    struct perf_event_header header;
    uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t) + 1];
} whole;

static volatile position *low_half(kernel_u64 *field)
{
    return (volatile position *)field + NATIVE_BIG_ENDIAN;
}

void ring_init(struct ring *ring, int cpu, enum ring_kind kind)
{
    static struct perf_event_mmap_page empty;

    *ring = (struct ring){.control = &empty, .fd = -1, .cpu = cpu, .kind = kind};
}

bool ring_map(struct ring *ring, int fd, uint32_t size)
{
    size_t page = (size_t)getpagesize();
    void *memory = kernel.map_ring(fd, page + size);

    if (memory)
        *ring = (struct ring){.control = memory,
                              .data = (uint8_t *)memory + page,
                              .size = size,
                              .fd = fd,
                              .cpu = ring->cpu,
                              .kind = ring->kind};
    return memory;
}

void ring_unmap(struct ring *ring)
{
    if (ring->fd >= 0)
        kernel.unmap_ring(ring->control, (size_t)getpagesize() + ring->size);
    ring_init(ring, ring->cpu, ring->kind);
}

bool ring_has_records(struct ring *ring)
{
    ring->head = *low_half(&ring->control->data_head);
    /* No record may be read before the head that covers it. */
    memory_barrier(__ATOMIC_ACQUIRE);
    return ring->head != ring->tail;
}

bool rings_are_half_full(struct rings *rings)
{
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++)
        if (ring_has_records(ring) && ring->head - ring->tail > ring->size / 2)
            return true;
    return false;
}

/* The kernel tells of a loss only with the next record that fits, which may be long in coming. */
static void note_if_full(const struct rings *rings, struct ring *ring)
{
    uint32_t head = *low_half(&ring->control->data_head);
    uint32_t wanted = ring->kind == RING_TRACKING   ? LONG_MAPPING_RECORD
                      : ring->kind == RING_SWITCHES ? LOST_AND_SWITCH
                                                    : rings->largest_sample;

    if (head - ring->tail + wanted >= ring->size) {
        ring->full_at = head;
        ring->was_full = true;
    }
}

static void release(struct ring *ring, uint32_t size)
{
    ring->tail += size;
    /* The kernel may overwrite a record as soon as it sees the tail pass it. */
    memory_barrier(__ATOMIC_RELEASE);
    *low_half(&ring->control->data_tail) = ring->tail;
}

/* Records should be aligned to 8 bytes. But a 32-bit kernel that cuts a stack copy off at the top
 * of the address space leaves it any size, and from then on any field may be split by the ring's
 * end. */
static void copy_out(const struct ring *ring, uint32_t offset, void *to, uint32_t size)
{
    uint32_t at = (ring->tail + offset) & (ring->size - 1);
    uint32_t before_end = ring->size - at < size ? ring->size - at : size;

    memcpy(mempcpy(to, ring->data + at, before_end), ring->data, size - before_end);
}

/* It looks afresh, since we may have been kept from the CPU for long in the middle of a drain. */
bool ring_is_at_gap(const struct ring *ring)
{
    struct ring latest = *ring;
    struct perf_event_header header;

    if (!ring_has_records(&latest))
        return ring->was_full && ring->tail == ring->full_at;
    copy_out(ring, 0, &header, sizeof header);
    return header.type == PERF_RECORD_LOST;
}

bool ring_peek(const struct ring *ring, uint32_t *at, struct perf_event_header *start,
               uint32_t size)
{
    uint32_t waiting = *low_half(&ring->control->data_head) - ring->tail;

    memory_barrier(__ATOMIC_ACQUIRE);
    if (*at >= waiting)
        return false;
    copy_out(ring, *at, start, size);
    *at += start->size;
    return start->size;
}

static uint32_t time_offset(const struct rings *rings, const struct ring *ring)
{
    bool is_compact = rings_are_compact(rings, ring->kind);

    if (ring->next.type == PERF_RECORD_SAMPLE)
        return is_compact ? sizeof ring->next : offsetof(struct sample_start, time);
    return ring->next.size - (is_compact ? sizeof ring->time : rings->time_from_end);
}

static void find_time(const struct rings *rings, struct ring *ring)
{
    struct perf_event_header header;

    if (ring->tail == ring->head)
        return;
    copy_out(ring, 0, &header, sizeof header);
    /* Past a size that makes no sense, there is no telling where records start. */
    if (header.size < sizeof header || header.size > ring->head - ring->tail) {
        release(ring, ring->head - ring->tail);
        return;
    }
    ring->next = header;
    copy_out(ring, time_offset(rings, ring), &ring->time, sizeof ring->time);
}

static const struct perf_event_header *next_record(const struct ring *ring)
{
    uint32_t at = ring->tail & (ring->size - 1);

    if (at % 8 == 0 && ring->next.size <= ring->size - at)
        return (const void *)(ring->data + at);
    copy_out(ring, 0, &whole, ring->next.size);
    return &whole.header;
}

/* A coarse clock gives many records the same time. Of those at the rings' tails, the lowest rank
 * goes first: a task is made, mapped and switched in before it is sampled, and leaves after. */
static unsigned rank(const struct rings *rings, const struct ring *ring)
{
    enum { DESCRIBES, SWITCHES, SAMPLES, AWAITS_ITS_SAMPLE, EXITS };

    if (ring->kind == RING_TRACKING)
        return ring->next.type == PERF_RECORD_EXIT ? EXITS : DESCRIBES;
    if (ring->kind != RING_SWITCHES)
        return SAMPLES;
    return ring->next.misc & PERF_RECORD_MISC_SWITCH_OUT && !rings->switch_was_sampled
               ? AWAITS_ITS_SAMPLE
               : SWITCHES;
}

static bool comes_before(const struct rings *rings, const struct ring *one,
                         const struct ring *other)
{
    if (one->time != other->time)
        return one->time < other->time;
    return rank(rings, one) < rank(rings, other);
}

/* NULL when no ring has anything due. */
static struct ring *earliest(struct rings *rings)
{
    struct ring *best = NULL;
    bool any_due = false;

    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        any_due |= (int32_t)(ring->due - ring->tail) > 0;
        if (ring->tail != ring->head && (!best || comes_before(rings, ring, best)))
            best = ring;
    }
    return any_due ? best : NULL;
}

/* Notes which records are due in this round, and the time of each ring's first. */
static void begin_round(struct rings *rings)
{
    struct ring *ring, *end = rings->items + rings->count;

    /* The rings can't be looked at all at once. But whatever was written before a record that the
     * first look finds, the second look finds too: a sample never overtakes its mapping. */
    for (ring = rings->items; ring < end; ring++) {
        ring_has_records(ring);
        ring->due = ring->head;
    }
    for (ring = rings->items; ring < end; ring++)
        if (ring_has_records(ring))
            find_time(rings, ring);
}

uint64_t rings_next_time(struct rings *rings)
{
    begin_round(rings);

    const struct ring *ring = earliest(rings);

    return ring ? ring->time : UINT64_MAX;
}

void rings_drain(struct rings *rings, uint64_t until,
                 void (*take)(const struct ring *ring, const struct perf_event_header *record))
{
    struct ring *ring;

    begin_round(rings);
    while ((ring = earliest(rings)) && ring->time <= until) {
        take(ring, next_record(ring));
        note_if_full(rings, ring);
        ring->last_time = ring->time;
        release(ring, ring->next.size);
        find_time(rings, ring);
        ring->was_at_gap = ring_is_at_gap(ring);
        if (ring->was_at_gap && rings->at_gap)
            rings->at_gap(ring);
    }
}

void *ring_copy(const struct perf_event_header *record)
{
    return memmove(&whole, record, record->size);
}

const struct perf_event_header *ring_insert_field(const struct perf_event_header *record,
                                                  size_t offset, uint64_t value)
{
    uint64_t *field = whole.words + offset / sizeof value;

    memmove(field + 1, (const uint8_t *)record + offset, record->size - offset);
    memmove(&whole, record, offset);
    *field = value;
    whole.header.size += sizeof value;
    return &whole.header;
}
