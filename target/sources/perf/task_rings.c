#include "target/sources/perf/task_rings.h"

#include "target/metadata/tracking.h"
#include "target/notice.h"
#include "target/sources/perf/kernel_code.h"
#include "target/sources/perf/short_lives.h"

static void take_overflow(void)
{
    static bool told;

    tracking_lose();
    if (!told)
        notice("the kernel dropped some records of tasks and mappings, so the samples around them "
               "have no names; a larger -m helps");
    told = true;
}

void task_rings_take(const struct ring *ring, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_EXIT)
        short_lives_note_exit();
    if (record->type == PERF_RECORD_KSYMBOL)
        kernel_code_take(record);
    else if (record->type != PERF_RECORD_LOST)
        tracking_take(record, ring->time);
    else if (!ring->was_at_gap)
        take_overflow();
}

void task_rings_note_gap(const struct ring *ring)
{
    if (ring->kind == RING_TRACKING)
        take_overflow();
}

bool task_rings_have_records(struct rings *rings)
{
    for (struct ring *ring = rings->items; ring < rings->items + rings->count; ring++)
        if (ring->kind == RING_TRACKING && ring_has_records(ring))
            return true;
    return false;
}

bool task_rings_may_change(const struct rings *rings, uint32_t process)
{
    struct mapping_record record; /* COMM starts like it. */

    for (const struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        uint32_t at = 0;

        while (ring->kind == RING_TRACKING && ring_peek(ring, &at, &record.header, sizeof record)) {
            uint32_t type = record.header.type;

            /* A ring that is filling up may have lost a record, and not said so yet. */
            if (type == PERF_RECORD_LOST || at > ring->size / 2 ||
                (record.process == process && type != PERF_RECORD_FORK && type != PERF_RECORD_EXIT))
                return true;
        }
    }
    return false;
}

/* An MMAP record has no inode, so its address stands for the file. */
static bool maps_the_same(const struct mapping_record *record, const struct mapping_record *mapping)
{
    if (record->process != mapping->process || record->offset != mapping->offset)
        return false;
    if (record->header.type == PERF_RECORD_MMAP2)
        return record->inode == mapping->inode;
    return record->header.type == PERF_RECORD_MMAP && record->start == mapping->start;
}

bool task_rings_map_again(const struct rings *rings, const struct mapping_record *mapping)
{
    struct mapping_record record;
    unsigned count = 0;

    for (const struct ring *ring = rings->items; ring < rings->items + rings->count; ring++) {
        uint32_t at = 0;

        while (ring->kind == RING_TRACKING && ring_peek(ring, &at, &record.header, sizeof record))
            count += maps_the_same(&record, mapping);
    }
    /* The record that is being taken is still in its ring. */
    return count > 1;
}
