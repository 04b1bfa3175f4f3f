/* The kernel's blocks that were allocated and not yet freed, and whether that can be believed. A
 * block is confirmed only if the recording can't have missed its free. */
#pragma once

#include "host/perfdata/kmem_records.h"
#include "host/profile/kmem_gaps.h"
#include "host/profile/stacks.h"

struct kmem_block {
    struct kmem_record allocation;
    const struct task *task;
    const struct stack *stack;
    uint64_t time, ip;
    uint64_t serial; /* Counts the allocations. */
    int32_t cpu;
};

/* The two latest, since the record of a loss may sort after the first sample that follows it. */
struct cpu_times {
    uint64_t last, before_last;
};

/* A zeroed one is empty, and needs `to` set. */
struct kmem_blocks {
    uint64_t from, to; /* The times that were asked for. Nothing after them is taken. */
    struct table by_address[KMEM_ALLOCATORS];
    struct table untraced; /* By call site: the time when a block was first found reused. */
    uint64_t serial, first_confirmed;
    uint64_t last_seen, last_taken; /* The times of samples. */
    VEC(struct cpu_times) cpus;
    bool gap_is_due;      /* Records were lost after the last sample that was taken. */
    uint64_t gap_end;     /* Of the latest gap, whether due or opened. */
    uint64_t whole_since; /* The first sample after that; or 0. */
    struct kmem_gaps gaps;
};

void kmem_blocks_deinit(struct kmem_blocks *blocks);
/* Of every sample of the allocators. False if it comes after the times that were asked for. */
bool kmem_blocks_advance(struct kmem_blocks *blocks, uint64_t time, int32_t cpu);
void kmem_blocks_add(struct kmem_blocks *blocks, struct kmem_block block);
void kmem_blocks_remove(struct kmem_blocks *blocks, const struct kmem_record *record);
/* Records were lost up to `time`: in a CPU's ring, or with NO_CPU on the way from there. */
void kmem_blocks_lose(struct kmem_blocks *blocks, uint64_t time, int32_t cpu);

/* What holds for now; more records may follow. */
struct kmem_verdict {
    struct kmem_gaps gaps;
    uint64_t first_confirmed;
};

/* `ended_full` says that some ring lost records at the end, and never told of it. */
struct kmem_verdict kmem_blocks_judge(const struct kmem_blocks *blocks, bool ended_full);
bool kmem_block_is_confirmed(const struct kmem_blocks *blocks, const struct kmem_verdict *verdict,
                             const struct kmem_block *block);
