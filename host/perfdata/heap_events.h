/* The two events that `record --heap` records, as shared/heap_record.h describes them. */
#pragma once

#include "host/perfdata/record.h"
#include "shared/heap_record.h"

struct heap_fields {
    uint64_t serial;
    unsigned kind, slot;
    uint16_t block_serial; /* Of HEAP_WEIGHT: the low bits of that of the block's allocation. */
    uint16_t age_ms;       /* Of HEAP_UNCOVERED. */
};

static inline bool heap_event_has_mark(const struct event *event, uint64_t mark)
{
    return event->attr.config1 == mark && event->attr.type == PERF_TYPE_SOFTWARE &&
           event->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Its samples' addresses are return addresses: those of the calls of an allocator. */
static inline bool heap_event_has_blocks(const struct event *event)
{
    return heap_event_has_mark(event, HEAP_BLOCKS_MARK);
}

/* Its samples are for the heap analysis alone. Views get the events that are derived from them. */
static inline bool heap_event_is_recorded(const struct event *event)
{
    return heap_event_has_blocks(event) || heap_event_has_mark(event, HEAP_UPDATES_MARK);
}

static inline struct heap_fields heap_fields_of(const struct record *record)
{
    uint64_t address = record->sample.address;

    return (struct heap_fields){.serial = address >> HEAP_SERIAL_SHIFT,
                                .kind = (address >> HEAP_SLOT_BITS) % HEAP_KINDS,
                                .slot = address % HEAP_SLOTS,
                                .block_serial = (uint16_t)record->sample.ip,
                                .age_ms = (uint16_t)record->sample.ip};
}
