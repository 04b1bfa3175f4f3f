#include "host/analysis/heap_blocks.h"

#include <math.h>

static void count(struct heap_blocks *blocks, const struct heap_block *block, int sign)
{
    blocks->bytes += (uint64_t)(sign * (int64_t)block->bytes);
    if (block->is_thinned)
        blocks->thinning_variance += sign * (double)block->bytes * (double)block->bytes;
}

double heap_blocks_least_bytes(const struct heap_blocks *blocks)
{
    return (double)blocks->bytes - 2 * sqrt(fmax(blocks->thinning_variance, 0));
}

void heap_blocks_add(struct heap_blocks *blocks, unsigned slot, const struct heap_block *block)
{
    blocks->slots[slot] = *block;
    count(blocks, block, 1);
}

void heap_blocks_remove(struct heap_blocks *blocks, struct heap_block *block)
{
    for (struct heap_snapshot *snapshot = blocks->snapshots;
         snapshot < blocks->snapshots + HEAP_SNAPSHOTS; snapshot++)
        if (heap_block_was_live(block, snapshot->moment))
            vec_push(&snapshot->gone, *block);
    if (heap_block_is_confirmed(block))
        count(blocks, block, -1);
    *block = (struct heap_block){0};
}

void heap_blocks_unconfirm_all(struct heap_blocks *blocks, struct heap_moment lost)
{
    for (struct heap_block *block = blocks->slots;
         blocks->bytes && block < blocks->slots + HEAP_SLOTS; block++) {
        if (heap_block_is_confirmed(block)) {
            block->lost = lost;
            count(blocks, block, -1);
        }
    }
}

void heap_blocks_confirm(struct heap_blocks *blocks, struct heap_block *block)
{
    if (block->lost.order)
        count(blocks, block, 1);
    block->lost = (struct heap_moment){0};
}

void heap_blocks_snapshot(struct heap_blocks *blocks, enum heap_snapshot_kind kind,
                          struct heap_moment now, uint64_t resident)
{
    struct heap_snapshot *snapshot = &blocks->snapshots[kind];

    snapshot->moment = now;
    snapshot->bytes = blocks->bytes;
    snapshot->least_bytes = heap_blocks_least_bytes(blocks);
    snapshot->resident = resident;
    snapshot->gone.count = 0;
}

void heap_blocks_move(struct heap_blocks *blocks, struct stack_store *store)
{
    for (struct heap_block *block = blocks->slots; block < blocks->slots + HEAP_SLOTS; block++)
        if (block->task)
            stack_store_move(store, &block->task, &block->stack);
    for (size_t kind = 0; kind < HEAP_SNAPSHOTS; kind++)
        vec_each(block, &blocks->snapshots[kind].gone)
            stack_store_move(store, &block->task, &block->stack);
}

void heap_blocks_deinit(struct heap_blocks *blocks)
{
    for (size_t kind = 0; kind < HEAP_SNAPSHOTS; kind++)
        vec_deinit(&blocks->snapshots[kind].gone);
}
