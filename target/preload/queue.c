#include "target/preload/queue.h"

#include <asm/unistd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "target/preload/call_gate.h"

/* The agent is woken once this many cells are in use. */
enum { CELLS_TO_WAKE = HEAP_CELLS / 4 };

struct shared_heap *queue_heap;
uint32_t queue_process;

/* The C libraries disagree on the size of a timespec, so this asks the kernel. A 32-bit kernel may
 * have only the newer call. */
static uint32_t read_clock(void)
{
    long time[2] = {0};

#ifdef __NR_clock_gettime64
    int64_t wide[2] = {0};

    if (syscall(__NR_clock_gettime, queue_heap->clock, time) != 0 &&
        syscall(__NR_clock_gettime64, queue_heap->clock, wide) == 0)
        return heap_ticks((uint64_t)(wide[0] * 1000000000 + wide[1]));
#else
    syscall(__NR_clock_gettime, queue_heap->clock, time);
#endif
    return heap_ticks((uint64_t)time[0] * 1000000000 + (uint64_t)time[1]);
}

/* The agent takes a time that has passed for that of the message before. */
uint32_t queue_ticks(void)
{
    static uint32_t last_read;

    if (!call_gate_enter())
        return last_read;

    uint32_t ticks = last_read = read_clock();

    call_gate_leave();
    return ticks;
}

int queue_take_slot(uint32_t thread, unsigned kind)
{
    uint32_t first = HEAP_READ(queue_heap->next_slot);

    for (uint32_t tried = 0; tried < HEAP_SLOTS; tried++) {
        unsigned index = (first + tried) % HEAP_SLOTS;

        if (HEAP_READ(queue_heap->addresses[index]) != SLOT_FREE ||
            !__sync_bool_compare_and_swap(&queue_heap->addresses[index], SLOT_FREE, SLOT_BUSY))
            continue;
        queue_heap->next_slot = index + 1;
        queue_heap->slots[index] =
            (struct heap_slot){.process = queue_process, .thread = thread, .kind = (uint8_t)kind};
        return (int)index;
    }
    return NO_SLOT;
}

int queue_find_cells(size_t size)
{
    uint32_t run = heap_cell_bits(size, 0, queue_heap->cell_shift);

    for (int word = 0; word < HEAP_CELL_WORDS; word++) {
        uint32_t unused = ~HEAP_READ(queue_heap->used_cells[word]);

        for (int cell = 0; unused >= run; cell++, unused >>= 1)
            if ((unused & run) == run)
                return 32 * word + cell;
    }
    return NO_CELL;
}

struct heap_contents *queue_take_cells(struct heap_slot *slot, size_t size)
{
    for (int cell; (cell = queue_find_cells(size)) != NO_CELL;) {
        uint32_t *word = &queue_heap->used_cells[cell / 32];
        uint32_t bits = heap_cell_bits(size, (unsigned)cell, queue_heap->cell_shift);
        uint32_t others = HEAP_READ(*word) & ~bits;
        struct heap_contents *contents =
            (void *)(queue_heap->cells + ((size_t)cell << queue_heap->cell_shift));

        if (!__sync_bool_compare_and_swap(word, others, others | bits))
            continue;
        slot->first_cell = (uint16_t)cell;
        slot->size = (uint16_t)size;
        syscall(__NR_prctl, PR_GET_NAME, contents->name);
        return contents;
    }
    return NULL;
}

void queue_shorten(struct heap_slot *slot, size_t size)
{
    uint32_t had = heap_cell_bits(slot->size, slot->first_cell, queue_heap->cell_shift);
    uint32_t kept = heap_cell_bits(size, slot->first_cell, queue_heap->cell_shift);

    slot->size = (uint16_t)size;
    if (kept != had)
        __sync_fetch_and_and(&queue_heap->used_cells[slot->first_cell / 32], ~(had ^ kept));
}

uint32_t queue_publish(unsigned index, unsigned message, uint32_t ticks)
{
    struct heap_slot *slot = &queue_heap->slots[index];
    bool is_crowded = message == MESSAGE_FILLED && slot->first_cell >= CELLS_TO_WAKE;
    uint32_t latest;

    ticks = ticks ?: queue_ticks();
    slot->ticks[message] = ticks += !ticks;
    do {
        latest = HEAP_READ(queue_heap->latest);
        slot->earlier[message] = (uint16_t)latest;
    } while (!__sync_bool_compare_and_swap(&queue_heap->latest, latest, 2 * index + message + 1));
    /* If the agent has died, another process with its pid gets one harmless signal at most. */
    if (is_crowded && __sync_bool_compare_and_swap(&queue_heap->wants_signal, true, false))
        syscall(__NR_kill, queue_heap->agent, SIGCHLD);
    return ticks;
}
