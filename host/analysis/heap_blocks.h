/* The sampled blocks that are live, by the agent's slots, and those that were live at a few moments
 * in the past.
 *
 * When records are missing, any block's release may have been among them. Each block is then
 * unconfirmed: it counts as gone from that moment on, unless a later record says that it is live.
 */
#pragma once

#include "host/profile/stack_store.h"
#include "shared/heap_record.h"

/* Records may have the same time, so they are counted too. */
struct heap_moment {
    uint64_t order, time;
};

struct heap_block {
    const struct task *task; /* NULL in an empty slot. */
    const struct stack *stack;
    uint64_t ip, bytes;
    uint64_t allocated_at; /* Earlier than `born` if thinning has given it another weight. */
    struct heap_moment born, lost; /* `lost` is set only while it is unconfirmed. */
    uint16_t serial;               /* The low bits of its record's. */
    bool is_exact;
    bool is_thinned; /* It stands for more than the interval of sampling explains. */
};

enum heap_snapshot_kind { SNAPSHOT_PEAK, SNAPSHOT_LAST_EXIT, HEAP_SNAPSHOTS };

/* Its blocks are those of `gone`, and those in the slots that were born by then. */
struct heap_snapshot {
    struct heap_moment moment;
    uint64_t bytes, resident;
    double least_bytes;
    VEC(struct heap_block) gone;
};

struct heap_blocks {
    struct heap_block slots[HEAP_SLOTS];
    uint64_t bytes; /* Of those that are confirmed. */
    double thinning_variance;
    struct heap_snapshot snapshots[HEAP_SNAPSHOTS];
};

static inline bool heap_block_is_confirmed(const struct heap_block *block)
{
    return block->task && !block->lost.order;
}

/* Whether a block that hasn't been removed counts as live at a moment. */
static inline bool heap_block_was_live(const struct heap_block *block, struct heap_moment moment)
{
    return block->task && block->born.order <= moment.order &&
           (!block->lost.order || block->lost.order > moment.order);
}

/* The live bytes, less two standard errors of what thinning leaves to chance. */
double heap_blocks_least_bytes(const struct heap_blocks *blocks);
/* The slot must be empty. */
void heap_blocks_add(struct heap_blocks *blocks, unsigned slot, const struct heap_block *block);
void heap_blocks_remove(struct heap_blocks *blocks, struct heap_block *block);
void heap_blocks_unconfirm_all(struct heap_blocks *blocks, struct heap_moment lost);
void heap_blocks_confirm(struct heap_blocks *blocks, struct heap_block *block);
void heap_blocks_snapshot(struct heap_blocks *blocks, enum heap_snapshot_kind kind,
                          struct heap_moment now, uint64_t resident);
void heap_blocks_move(struct heap_blocks *blocks, struct stack_store *store);
void heap_blocks_deinit(struct heap_blocks *blocks);
