/* The rings that the kernel writes records into, and their merging by time. All memory barriers
 * are in this module. */
#pragma once

#include "target/events/event.h"
#include "target/records.h"

#define COMPACT_FIELDS (PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)

/* Positions are the low 32 bits of the kernel's: small CPUs can't load 64 bits at once, and the
 * kernel takes them modulo the ring's size anyway. */
struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint32_t size;
    uint32_t tail;                 /* Where the next record starts. */
    uint32_t head;                 /* Where the records end that are known to be written. */
    uint32_t due;                  /* What lies before this is read in the current round. */
    uint64_t time;                 /* Of the record at `tail`, if there is one. */
    uint64_t last_time;            /* Of the record before it. */
    struct perf_event_header next; /* Of the record at `tail`. */
    uint32_t full_at;              /* The head when the ring last had no room for a large record. */
    bool was_full;                 /* `full_at` is valid. */
    bool was_at_gap;               /* After the last record that was taken. */
    int fd, cpu;                   /* The descriptor is -1 while the ring isn't mapped. */
    enum ring_kind kind;
    /* For the owner. */
    unsigned watched; /* The first of its counters that may still be alive. */
    bool has_new_ids; /* Its counters were reopened. */
};

struct rings {
    unsigned count;
    /* If not NULL, is called in a drain at the very place where a ring may have lost records. */
    void (*at_gap)(const struct ring *ring);
    unsigned time_from_end;    /* Where a record other than a sample has its time, in bytes. */
    unsigned id_at, period_at; /* Where a sample has those. */
    uint32_t largest_sample;
    bool switch_was_sampled; /* The sample that precedes a switch has been taken, and not it yet. */
    bool has_compact_switches; /* See sched/compact.h. */
    struct ring items[CPUS_MAX * RING_KINDS];
};

/* Whether the records of that kind of ring have only COMPACT_FIELDS. */
static inline bool rings_are_compact(const struct rings *rings, enum ring_kind kind)
{
    return kind == RING_SWITCHES && rings->has_compact_switches;
}

/* A ring that isn't mapped reads as empty. */
void ring_init(struct ring *ring, int cpu, enum ring_kind kind);
/* `size` is a power of two, and at least a page. */
bool ring_map(struct ring *ring, int fd, uint32_t size);
void ring_unmap(struct ring *ring);
bool ring_has_records(struct ring *ring);
/* Whether the kernel had no room in it after the last record that was taken. */
bool ring_is_at_gap(const struct ring *ring);

/* Copies the first `size` bytes of a record that waits, or is being taken. `*at` starts as 0 and
 * moves on to the next. False at the end. */
bool ring_peek(const struct ring *ring, uint32_t *at, struct perf_event_header *start,
               uint32_t size);

bool rings_are_half_full(struct rings *rings);
/* The time of the oldest record that waits, or UINT64_MAX. */
uint64_t rings_next_time(struct rings *rings);
/* Gives `take` the records that have been written so far, up to the time `until`. They come in
 * order of time, and each in one piece. */
void rings_drain(struct rings *rings, uint64_t until,
                 void (*take)(const struct ring *ring, const struct perf_event_header *record));

/* These give a copy, which is valid until the next record is read: one that may be changed, and one
 * with `value` put in at `offset`. */
void *ring_copy(const struct perf_event_header *record);
const struct perf_event_header *ring_insert_field(const struct perf_event_header *record,
                                                  size_t offset, uint64_t value);
