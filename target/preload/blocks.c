#include "target/preload/blocks.h"

#include <errno.h>
#include <string.h>

#include "target/preload/call_gate.h"
#include "target/preload/process.h"
#include "target/preload/sampler.h"

enum {
    SMALLEST_PAGE = 4096,
    /* The kernel maps nothing so close below the main stack. */
    MAIN_STACK_GAP = 1 << 20,
    /* Once half of the cells are in use, each further word of them halves the samples. */
    CALM_WORDS = HEAP_CELL_WORDS / 2,
};

/* Without threads, an older C library may not have it. */
uintptr_t pthread_self(void) __attribute__((weak));

static bool has_mappings;

static bool is_on_main_stack(uintptr_t sp)
{
    return process_stack_top - sp < MAIN_STACK_GAP;
}

/* Every C library keeps a thread's descriptor just above its stack. A fiber's top is unknown. */
static size_t stack_size(uintptr_t sp)
{
    uintptr_t top = is_on_main_stack(sp) ? process_stack_top : pthread_self ? pthread_self() : 0;

    return top - sp < queue_heap->stack_bytes ? top - sp : queue_heap->stack_bytes;
}

static size_t readable_size(uintptr_t sp, size_t size)
{
    if (is_on_main_stack(sp))
        return size;
    for (uintptr_t page = (sp - 1) / SMALLEST_PAGE * SMALLEST_PAGE + SMALLEST_PAGE;
         page - sp < size; page += SMALLEST_PAGE)
        if (!process_can_read(page))
            return page - sp;
    return size;
}

/* Without room for it, the block goes with its caller's address alone. */
static void copy_stack(struct heap_slot *slot, const struct allocator_call *call, size_t size)
{
    struct heap_contents *contents;

    slot->pc = call->pc;
    slot->sp = call->sp;
    size = readable_size(call->sp, size);
    if (!(contents = queue_take_cells(slot, sizeof *contents + size)))
        return;
    contents->frame_pointers[0] = call->frame_pointers[0];
    contents->frame_pointers[1] = call->frame_pointers[1];
    memcpy(contents->bytes, (const void *)call->sp, size);
}

static size_t threshold_for(size_t stack_size)
{
    int cell = queue_find_cells(sizeof(struct heap_contents) + stack_size);
    size_t threshold = HEAP_READ(queue_heap->threshold);

    for (int word = cell == NO_CELL ? HEAP_CELL_WORDS : cell / 32;
         word >= CALM_WORDS && threshold < HEAP_THRESHOLD_MAX; word--)
        threshold *= 2;
    return threshold;
}

/* A block's chance is in proportion to its weight, so every expected sum stays the same. */
static bool survives_thinning(struct new_block *block, size_t threshold)
{
    if (block->weight >= threshold)
        return true;
    if (!sampler_chance(block->weight, threshold)) {
        __sync_fetch_and_add(&queue_heap->thinned, 1);
        return false;
    }
    block->weight = threshold;
    block->kind &= ~(unsigned)HEAP_EXACT;
    return true;
}

/* The step is odd, so that the probes differ. */
static unsigned link_at(unsigned home, unsigned probe)
{
    return (home + probe * (2 * home + 1201)) % HEAP_SLOTS;
}

/* Makes a busy slot that of a live block. False if the hash table is too full. */
static bool enter(unsigned index, uintptr_t address)
{
    struct heap_slot *slot = &queue_heap->slots[index];

    slot->home = (uint16_t)blocks_home(address);
    for (slot->probe = 0; slot->probe < HEAP_PROBES; slot->probe++) {
        slot->link = (uint16_t)link_at(slot->home, slot->probe);
        if (!HEAP_READ(queue_heap->links[slot->link]) &&
            __sync_bool_compare_and_swap(&queue_heap->links[slot->link], 0, index + 1)) {
            __sync_fetch_and_or(&queue_heap->homes[slot->home], 1U << slot->probe);
            queue_heap->addresses[index] = address;
            return true;
        }
    }
    return false;
}

static void add(struct new_block block, const struct allocator_call *call)
{
    size_t size = stack_size(call->sp);
    uint32_t thread;
    int index;

    if (!survives_thinning(&block, threshold_for(size)) || !(thread = process_own_thread()))
        return;
    /* An allocator may have ways of its own to free a block, which we never saw. */
    blocks_release(blocks_claim((const void *)block.address));
    if (!process_announce(thread) || (index = queue_take_slot(thread, block.kind)) == NO_SLOT) {
        __sync_fetch_and_add(&queue_heap->lost, 1);
        return;
    }

    struct heap_slot *slot = &queue_heap->slots[index];

    process_note_block();
    slot->weight = block.weight;
    slot->mapped = block.mapped;
    has_mappings |= block.mapped != 0;
    copy_stack(slot, call, size);

    bool is_entered = enter((unsigned)index, block.address);

    queue_publish((unsigned)index, MESSAGE_FILLED, block.ticks);
    /* Its release would go unseen, and must not look like a leak. */
    if (!is_entered) {
        __sync_fetch_and_add(&queue_heap->lost, 1);
        blocks_release(index);
    }
}

void blocks_add(struct new_block block, const struct allocator_call *call)
{
    int saved_errno = errno;

    if (process_enter()) {
        add(block, call);
        call_gate_leave();
    }
    errno = saved_errno;
}

static bool claim_own(unsigned index, uintptr_t address)
{
    return queue_heap->slots[index].process == queue_process &&
           !HEAP_READ(queue_heap->is_stopped) && heap_claim_block(queue_heap, index, address);
}

int blocks_claim(const void *block)
{
    uintptr_t address = (uintptr_t)block;
    unsigned home = blocks_home(address);
    uint32_t probes = block ? HEAP_READ(queue_heap->homes[home]) : 0;

    for (unsigned probe = 0; probes; probe++, probes >>= 1) {
        unsigned index = (HEAP_READ(queue_heap->links[link_at(home, probe)]) - 1) % HEAP_SLOTS;

        if (probes & 1 && HEAP_READ(queue_heap->addresses[index]) == address &&
            claim_own(index, address))
            return (int)index;
    }
    return NO_SLOT;
}

uint32_t blocks_release(int index)
{
    if (index == NO_SLOT)
        return 0;

    int saved_errno = errno;
    uint32_t ticks = queue_publish((unsigned)index, MESSAGE_RELEASED, 0);

    errno = saved_errno;
    return ticks;
}

void blocks_restore(int index, const void *block)
{
    if (index != NO_SLOT && !enter((unsigned)index, (uintptr_t)block))
        blocks_release(index);
}

static void add_remainder(const struct heap_slot *whole, uintptr_t start, uintptr_t end,
                          uint32_t ticks, const struct allocator_call *call)
{
    size_t length = end - start;
    bool is_exact = whole->weight == whole->mapped;

    if (start < end && (is_exact || sampler_chance(length, whole->mapped)))
        blocks_add((struct new_block){start, is_exact ? length : whole->weight, length,
                                      HEAP_REMAINDER | (is_exact ? HEAP_EXACT : 0), ticks},
                   call);
}

uint32_t blocks_unmap(uintptr_t start, size_t length, const struct allocator_call *call)
{
    uintptr_t end = start + length;
    uint32_t ticks = 0;

    for (unsigned index = 0; has_mappings && index < HEAP_SLOTS; index++) {
        uintptr_t address = HEAP_READ(queue_heap->addresses[index]);
        const struct heap_slot *slot = &queue_heap->slots[index];

        if (address <= SLOT_BUSY || address >= end || !slot->mapped ||
            address + slot->mapped <= start || !claim_own(index, address))
            continue;

        struct heap_slot whole = *slot;

        ticks = blocks_release((int)index);
        add_remainder(&whole, address, start, ticks, call);
        add_remainder(&whole, end, address + whole.mapped, ticks, call);
    }
    return ticks;
}
