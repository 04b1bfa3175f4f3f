#include "target/sources/ptrace/mappings.h"

#include <string.h>
#include <sys/param.h>

#include "target/files.h"
#include "target/metadata/proc_maps.h"
#include "target/sources/ptrace/output.h"
#include "target/sources/ptrace/queue.h"

enum {
    RANGES_MAX = 8192,
    /* A program that takes page faults all the time would have us read for every sample. Unless
     * the sample is in unknown code, reading gets one part in this many of the time, */
    READING_SHARE = 1024,
    READING_SAVED_MAX = 1000, /* and may save up this much. */
};

/* Code that the desk has been told of, or a device's memory. */
static struct known_range {
    const struct traced_process *process;
    unsigned long start, size;
    uint32_t contents; /* Differs for another file, or another part of it. */
    bool is_code, is_stale;
} ranges[RANGES_MAX];
static unsigned count;
static uint32_t reading_paid_until;

static void mark_stale(const struct traced_process *process)
{
    for (struct known_range *range = ranges; range < ranges + count; range++)
        range->is_stale = range->process == process;
}

static void drop_stale(void)
{
    for (unsigned i = count; i-- > 0;)
        if (ranges[i].is_stale)
            ranges[i] = ranges[--count];
}

void mappings_forget(struct traced_process *process)
{
    mark_stale(process);
    drop_stale();
    process->memory_size = 0;
}

/* False if the queue had no room. */
static bool take_line(const struct traced_thread *thread, char *line)
{
    struct mapping_record mapping;
    bool is_device = strstr(line, " /dev/") && !strstr(line, "(deleted)");
    const char *name = proc_maps_parse(line, &mapping);
    const struct known_range found = {thread->process,
                                      (unsigned long)mapping.start,
                                      (unsigned long)mapping.size,
                                      (uint32_t)(mapping.inode * 65599 + mapping.offset),
                                      name,
                                      false};

    if (!name && !is_device)
        return true;
    for (struct known_range *range = ranges; range < ranges + count; range++) {
        if (range->is_stale && range->start == found.start && range->size == found.size &&
            range->contents == found.contents) {
            range->is_stale = false;
            return true;
        }
    }
    if (name) {
        if (!queue_has_room())
            return false;
        mapping.process = mapping.thread = (uint32_t)thread->process->id;
        output_mapping(thread, &mapping, name);
    }
    if (count < RANGES_MAX)
        ranges[count++] = found;
    return true;
}

static void read_mappings(struct traced_thread *thread)
{
    struct reader maps = {0};
    bool is_whole = true;

    mark_stale(thread->process);
    reader_open(&maps, "/proc/%d/maps", thread->id);
    for (char *line; (line = reader_line(&maps));)
        is_whole &= take_line(thread, line);
    drop_stale();
    thread->faults = thread->stat.faults;
    thread->process->memory_size = is_whole ? thread->stat.memory_size : 0;
}

static bool is_known_code(const struct traced_process *process, unsigned long address)
{
    for (const struct known_range *range = ranges; range < ranges + count; range++)
        if (range->process == process && range->is_code && address - range->start < range->size)
            return true;
    return false;
}

static void read_if_affordable(struct traced_thread *thread)
{
    enum { SPAN = READING_SAVED_MAX * READING_SHARE, DEBT_MAX = 10 * SPAN };
    uint32_t began;

    /* Beyond either end, the time has wrapped or is long past. */
    if ((uint32_t)(tracer_since(reading_paid_until) + DEBT_MAX) > SPAN + DEBT_MAX)
        reading_paid_until = tracer.now - SPAN;
    if (tracer_since(reading_paid_until) < 0)
        return;
    began = (uint32_t)kernel.now();
    read_mappings(thread);
    reading_paid_until += MIN(((uint32_t)kernel.now() - began) / 1000 * READING_SHARE, DEBT_MAX);
}

uint32_t mappings_update(struct traced_thread *thread, const struct registers *registers)
{
    const struct traced_process *process = thread->process;
    unsigned long sp = registers_sp(registers), limit = UINT32_MAX;

    if (!process->memory_size || !is_known_code(process, registers_pc(registers)))
        read_mappings(thread);
    /* New code can't run without a page fault. */
    else if (thread->stat.faults != thread->faults ||
             thread->stat.memory_size != process->memory_size)
        read_if_affordable(thread);
    for (const struct known_range *range = ranges; range < ranges + count; range++)
        if (range->process == process && !range->is_code)
            limit = MIN(limit, range->start - sp);
    return (uint32_t)limit;
}
