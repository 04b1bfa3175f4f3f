#include "target/sources/heap/heap_source.h"

#include <string.h>

#include "shared/sparse.h"
#include "target/link/sender.h"
#include "target/notice.h"
#include "target/sources/heap/heap_output.h"
#include "target/sources/heap/live_blocks.h"
#include "target/sources/heap/processes.h"
#include "target/sources/session.h"

/* The library wakes us if its cells fill up before then. */
enum { BUSY_MS = 20, IDLE_MS = 100 };

/* Messages that were taken from the queue and aren't sent yet, newest first. While the link is
 * full they wait here, and the library finds its cells full and samples less. */
static SPARSE uint16_t waiting[2 * HEAP_SLOTS];
static unsigned waiting_count;
static uint32_t rounds;     /* Counts the times that the queue was taken. */
static uint32_t last_round; /* Once we are stopping. */
static bool is_busy, is_in_round, has_begun, has_stopped;
static char no_name[sizeof((struct heap_contents *)0)->name];

static enum source_status open_heap(void)
{
    if (!session.options.heap)
        return SOURCE_NOT_WANTED;
    if (!preload_prepare())
        return SOURCE_FAILED;
    heap_output_add_events();
    return SOURCE_OPEN_ALONE;
}

/* The command may be a script whose interpreter is static. */
static void start(void)
{
    const char *path = session.workload.path, *slash = strrchr(path, '/');

    processes_expect_program((uint32_t)session.workload.pid, slash ? slash + 1 : path, true);
}

static unsigned slot_of(unsigned message)
{
    return (message - 1) / 2 % HEAP_SLOTS;
}

static unsigned half_of(unsigned message)
{
    return (message - 1) % 2;
}

static void take_queue(void)
{
    unsigned message = __sync_fetch_and_and(&preload.heap->latest, 0);

    rounds++;
    heap_output_read_clock();
    while (message && waiting_count < 2 * HEAP_SLOTS) {
        waiting[waiting_count++] = (uint16_t)message;
        message = preload.heap->slots[slot_of(message)].earlier[half_of(message)];
    }
}

/* NULL if it has none, or if a stray write of the workload's has damaged the slot. */
static const struct heap_contents *contents_of(const struct heap_slot *slot)
{
    size_t start = (size_t)slot->first_cell << preload.cell_shift;

    if (slot->size < sizeof(struct heap_contents) ||
        start + slot->size > (size_t)HEAP_CELLS << preload.cell_shift ||
        (slot->kind < HEAP_WEIGHT &&
         slot->size > sizeof(struct heap_contents) + preload.stack_bytes))
        return NULL;
    return (const void *)(preload.heap->cells + start);
}

/* The desk needs the mappings as of a moment after the sample, and before anything is unmapped. If
 * the process has since come to such a point, its own list serves, and otherwise /proc does. */
static void send_mappings_for_sample(struct preloaded_process *process)
{
    if (process->checked_round == rounds)
        return;
    process->checked_round = rounds;
    for (unsigned i = waiting_count; i--;) {
        const struct heap_slot later = preload.heap->slots[slot_of(waiting[i])];
        const struct heap_contents *contents = contents_of(&later);

        if (later.process != process->pid || later.kind < HEAP_WEIGHT ||
            later.kind > SLOT_UNLOADING)
            continue;
        if (contents && later.kind != SLOT_BEGAN)
            processes_send_mappings(process, contents, later.size);
        return;
    }
    processes_check_mappings(process);
}

static void take_filled_slot(unsigned index)
{
    struct heap_slot slot = preload.heap->slots[index];
    const struct heap_contents *contents = contents_of(&slot);
    const char *name = contents ? contents->name : no_name;

    if (slot.kind == SLOT_BEGAN) {
        has_begun = true;
        processes_begin(slot.process, name);
    } else if (slot.kind == SLOT_EXECUTING) {
        processes_expect_program(slot.process, name, slot.weight);
    }

    struct preloaded_process *process = processes_find(slot.process);

    if (!process) {
        /* Nobody would see its end, and free the slot. */
        sender_count_dropped(slot.kind < HEAP_WEIGHT);
        live_blocks_drop(index);
        heap_output_update(slot.process, HEAP_UNCOVERED, UNCOVERED_TOO_MANY, 1, 0);
    } else if (slot.kind < HEAP_WEIGHT) {
        send_mappings_for_sample(process);
        if (contents)
            processes_send_name(process, slot.thread, contents->name);
        live_blocks_add(index, &slot, contents);
        live_blocks_free_cells(&preload.heap->slots[index]);
    } else if (slot.kind == SLOT_UNLOADING) {
        processes_expect_unloading(process);
    } else if (slot.kind == SLOT_EXITING) {
        heap_output_update(slot.process, HEAP_PROCESS_EXITING, 0, 0, 0);
    } else if (slot.kind == SLOT_UNCOVERED) {
        heap_output_update(slot.process, HEAP_UNCOVERED, slot.weight % HEAP_SLOTS, 1, 0);
    } else if (contents) {
        processes_send_mappings(process, contents, slot.size);
    }
    if (slot.kind >= HEAP_WEIGHT)
        live_blocks_free_slot(index);
}

/* False if the link has no room for them all. */
static bool send_waiting(void)
{
    while (waiting_count && sender_takes_samples()) {
        unsigned message = waiting[--waiting_count], index = slot_of(message);

        is_busy = true;
        heap_output_set_time(preload.heap->slots[index].ticks[half_of(message)]);
        if (half_of(message) == MESSAGE_RELEASED)
            live_blocks_release(index);
        else
            take_filled_slot(index);
    }
    return !waiting_count && sender_takes_samples();
}

/* No other source runs beside this one. All its work is in service(), since a process's end must be
 * seen before its last messages are taken. */
static uint64_t next_time(void)
{
    return END_OF_TIME;
}

static void drain(uint64_t until)
{
    (void)until;
}

static void take_counts(void)
{
    sender_count_thinned((int)__sync_fetch_and_and(&preload.heap->thinned, 0));
    sender_count_dropped(__sync_fetch_and_and(&preload.heap->lost, 0));
}

/* After all that was queued before the last look at the processes. False if the link has no room
 * to finish. A process's blocks are confirmed ahead of its end, which is the last chance. */
static bool end_round(void)
{
    static uint64_t next_tick;

    heap_output_set_time_to_clock();
    for (struct preloaded_process *gone; (gone = processes_send_news());) {
        if (!live_blocks_confirm(gone->pid))
            return false;
        live_blocks_drop_process(gone->pid, true);
        processes_end(gone);
    }
    if (has_begun && (has_stopped || heap_output_time() >= next_tick)) {
        next_tick = heap_output_time() + SECOND;
        heap_output_update(0, HEAP_TICK, 0, 0, 0);
    }
    return true;
}

static int service(void)
{
    is_busy = false;
    if (!is_in_round && !has_stopped && sender_takes_samples()) {
        processes_look(last_round);
        take_queue();
        has_stopped = rounds == last_round;
        is_in_round = true;
    }
    if (is_in_round && send_waiting() && end_round())
        is_in_round = false;
    if (!has_stopped)
        live_blocks_service();
    take_counts();
    preload.heap->wants_signal = true;
    return is_busy || is_in_round || !has_begun ? BUSY_MS : IDLE_MS;
}

static unsigned watch(struct pollfd *fds)
{
    (void)fds;
    return 0;
}

/* One round takes all that is queued, and the next sees which of those processes have ended. */
static void stop(void)
{
    preload.heap->is_stopped = true;
    last_round = rounds + 2;
}

static bool finish(void)
{
    if (has_stopped && !has_begun && session.started) {
        has_begun = true;
        notice("no process loaded " HEAP_LIBRARY_NAME "; a static one can't");
    }
    return has_stopped && !is_in_round && live_blocks_confirm(0);
}

const struct source heap_source = {
    .open = open_heap,
    .announce = heap_output_announce,
    .start = start,
    .next_time = next_time,
    .drain = drain,
    .service = service,
    .watch = watch,
    .stop = stop,
    .finish = finish,
};
