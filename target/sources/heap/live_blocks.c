#include "target/sources/heap/live_blocks.h"

#include <sys/param.h>

#include "shared/sparse.h"
#include "target/link/sender.h"
#include "target/sources/heap/heap_output.h"
#include "target/sources/session.h"

enum {
    /* Beyond this many the table is thinned, to keep room for new ones and for messages. */
    BLOCKS_MAX = HEAP_SLOTS / 2,
    /* A full line first thins the blocks that are already released when we come to them, which are
     * most, and can be no leak. The others follow this many levels behind. */
    LASTING_LEVELS = 5,
    /* Each new block pays for this much of a sweep over the table. */
    CREDIT_OF_BLOCK = 4,
    COST_OF_THINNING = 1,
    COST_OF_CONFIRMING = 32,
    LEVELS_MAX = 30,
    IS_KNOWN = 1 << 16,
};

/* By slot: IS_KNOWN with the low bits of its sample's serial number; or 0. */
static SPARSE uint32_t known[HEAP_SLOTS];
static unsigned count, table_level;
static unsigned cursor, slots_to_thin;
static int credit;

static uint32_t threshold_at(unsigned level)
{
    uint32_t threshold = session.settings.heap_interval;

    for (; level && threshold < HEAP_THRESHOLD_MAX; level--)
        threshold *= 2;
    return threshold;
}

/* For a weight below the threshold. Its chance is in proportion, so expected sums stay the same. */
static bool survives(size_t weight, uint32_t threshold)
{
    static uint32_t state;

    state = state * 1664525 + 1013904223 + (uint32_t)heap_output_time();
    return (uint64_t)state * threshold >> 32 < weight;
}

void live_blocks_add(unsigned index, struct heap_slot *slot, const struct heap_contents *contents)
{
    uint32_t threshold = threshold_at(sender_thinning_level());

    if (slot->weight < threshold && HEAP_READ(preload.heap->addresses[index]) == SLOT_BUSY) {
        if (slot->kind & HEAP_REMAINDER || !survives(slot->weight, threshold)) {
            sender_count_thinned(1);
            return;
        }
        slot->weight = threshold;
        slot->kind = HEAP_BRIEF;
    }

    uint32_t serial = heap_output_block(index, slot, contents);

    credit += CREDIT_OF_BLOCK;
    if (slot->kind != HEAP_BRIEF) {
        count += !known[index];
        known[index] = IS_KNOWN | (uint16_t)serial;
    }
}

void live_blocks_free_cells(struct heap_slot *slot)
{
    if (slot->size)
        __sync_fetch_and_and(&preload.heap->used_cells[slot->first_cell / 32 % HEAP_CELL_WORDS],
                             ~heap_cell_bits(slot->size, slot->first_cell, preload.cell_shift));
    slot->size = 0;
}

void live_blocks_free_slot(unsigned index)
{
    struct heap_slot *slot = &preload.heap->slots[index];

    live_blocks_free_cells(slot);
    count -= !!known[index];
    known[index] = slot->process = 0;
    __sync_synchronize();
    preload.heap->addresses[index] = SLOT_FREE;
}

static void send_weight(unsigned index, size_t weight)
{
    heap_output_update(preload.heap->slots[index].process, HEAP_WEIGHT, index, weight,
                       weight ? (uint16_t)known[index] : 0);
}

void live_blocks_release(unsigned index)
{
    if (known[index])
        send_weight(index, 0);
    live_blocks_free_slot(index);
}

static bool claim(unsigned index)
{
    return heap_claim_block(preload.heap, index, HEAP_READ(preload.heap->addresses[index]));
}

void live_blocks_drop(unsigned index)
{
    if (claim(index))
        live_blocks_release(index);
}

void live_blocks_drop_process(uint32_t pid, bool has_ended)
{
    for (unsigned index = 0; index < HEAP_SLOTS; index++) {
        if ((has_ended ? preload.heap->addresses[index] : known[index]) &&
            preload.heap->slots[index].process == pid) {
            claim(index);
            live_blocks_free_slot(index);
        }
    }
}

static void thin(unsigned index)
{
    struct heap_slot *slot = &preload.heap->slots[index];
    uint32_t threshold = threshold_at(table_level);

    if (slot->weight >= threshold)
        return;
    if (survives(slot->weight, threshold))
        send_weight(index, slot->weight = threshold);
    else
        live_blocks_drop(index);
}

static void sweep(void)
{
    for (unsigned left = HEAP_SLOTS; left && sender_takes_samples(); left--) {
        if (credit <= 0 && (!slots_to_thin || sender_thinning_level()))
            return;
        cursor = (cursor + 1) % HEAP_SLOTS;
        if (known[cursor] && slots_to_thin) {
            thin(cursor);
            credit -= credit > 0 ? COST_OF_THINNING : 0;
        } else if (known[cursor]) {
            send_weight(cursor, preload.heap->slots[cursor].weight);
            credit -= COST_OF_CONFIRMING;
        }
        slots_to_thin -= slots_to_thin > 0;
    }
    credit = MIN(credit, 0);
}

void live_blocks_service(void)
{
    unsigned line_level = MAX(sender_thinning_level(), LASTING_LEVELS) - LASTING_LEVELS;

    if (count < BLOCKS_MAX / 4 && table_level)
        table_level--;
    /* Where the blocks are large, it takes several levels to have any effect. */
    for (sweep(); count > BLOCKS_MAX && !slots_to_thin && table_level < LEVELS_MAX; sweep()) {
        table_level++;
        slots_to_thin = HEAP_SLOTS;
    }
    preload.heap->threshold = threshold_at(MAX(table_level, line_level));
}

bool live_blocks_confirm(uint32_t pid)
{
    static unsigned index;

    for (; index < HEAP_SLOTS && sender_takes_samples(); index++)
        if (known[index] && (!pid || preload.heap->slots[index].process == pid))
            send_weight(index, preload.heap->slots[index].weight);
    if (index < HEAP_SLOTS)
        return false;
    index = 0;
    return true;
}
