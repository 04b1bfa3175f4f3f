#include "host/analysis/heap_blocks.h"

void heap_blocks_add(struct heap_blocks *blocks, unsigned slot, const struct heap_block *block)
{
    blocks->slots[slot] = *block;
    blocks->bytes += block->bytes;
}

void heap_blocks_remove(struct heap_blocks *blocks, struct heap_block *block)
{
    for (struct heap_snapshot *snapshot = blocks->snapshots;
         snapshot < blocks->snapshots + HEAP_SNAPSHOTS; snapshot++)
        if (heap_block_was_live(block, snapshot->moment))
            vec_push(&snapshot->gone, *block);
    if (heap_block_is_confirmed(block))
        blocks->bytes -= block->bytes;
    *block = (struct heap_block){0};
}

void heap_blocks_unconfirm_all(struct heap_blocks *blocks, struct heap_moment lost)
{
    for (struct heap_block *block = blocks->slots;
         blocks->bytes && block < blocks->slots + HEAP_SLOTS; block++) {
        if (heap_block_is_confirmed(block)) {
            block->lost = lost;
            blocks->bytes -= block->bytes;
        }
    }
}

void heap_blocks_confirm(struct heap_blocks *blocks, struct heap_block *block)
{
    if (block->lost.order)
        blocks->bytes += block->bytes;
    block->lost = (struct heap_moment){0};
}

void heap_blocks_snapshot(struct heap_blocks *blocks, enum heap_snapshot_kind kind,
                          struct heap_moment now, uint64_t resident)
{
    struct heap_snapshot *snapshot = &blocks->snapshots[kind];

    snapshot->moment = now;
    snapshot->bytes = blocks->bytes;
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
