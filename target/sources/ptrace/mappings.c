#include "target/sources/ptrace/mappings.h"

#include <string.h>
#include <sys/param.h>

#include "shared/sparse.h"
#include "shared/stream/stream.h"
#include "target/files.h"
#include "target/metadata/proc_maps.h"
#include "target/sources/ptrace/output.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/session.h"

enum {
    RANGES_MAX = 8192,
    /* A program that takes page faults all the time would have us read for every sample. Unless
     * the sample is in unknown code, reading gets one part in this many of the time, */
    READING_SHARE = 1024,
    READING_SAVED_MAX = 1000, /* and may save up this much. */
    /* Where a sample's words point is noted for blocks of addresses, in a set that wraps. */
    BLOCK_SHIFT = 16,
    BLOCKS = 8192,
    LOADER_HOLE_MAX = 256 << 10, /* It leaves one where it had its cache of paths. */
};

/* Code that the desk has been told of, or a device's memory. */
static SPARSE struct known_range {
    const struct traced_process *process;
    struct mapped_code place;
    uint32_t contents; /* Differs for another file, or another part of it; 0 if given up. */
    uint32_t version;  /* Of a library that can be unloaded. */
    uint32_t faults_at_check;
    bool is_code, can_be_unloaded, is_stale;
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

static bool contains(const struct known_range *range, unsigned long address)
{
    return address - range->place.start < range->place.size;
}

/* What the lines of /proc/PID/maps have shown so far. */
struct lines_seen {
    struct mapping_record first; /* The latest mapping of a file's first bytes. */
    bool has_loader, has_libc;
};

/* The program, its loader and its C library stay until the next exec. So does what the loader
 * mapped before the C library, unless it is so small that it may have come later, into a hole. */
static bool can_be_unloaded(const struct traced_thread *thread, const struct known_range *range,
                            const char *name, struct lines_seen *seen)
{
    bool is_loader = strstr(name, "/ld-");
    bool is_libc = strstr(name, "/libc.so") || strstr(name, "/libc-") || strstr(name, "/ld-musl");
    bool lies_between = seen->has_loader != seen->has_libc;

    seen->has_loader |= is_loader;
    seen->has_libc |= is_libc;
    return name[0] == '/' && name[1] != '/' && !contains(range, thread->stat.code_start) &&
           !is_loader && !is_libc && !(lies_between && range->place.size >= LOADER_HOLE_MAX);
}

static uint32_t read_version(const struct traced_thread *thread, const struct known_range *range)
{
    return task_read_file_version(thread->process->id, thread->id, &range->place);
}

/* False if the queue had no room. */
static bool take_line(const struct traced_thread *thread, char *line, struct lines_seen *seen)
{
    struct mapping_record *first = &seen->first;
    struct mapping_record mapping;
    bool is_device = strstr(line, " /dev/") && !strstr(line, "(deleted)");
    const char *name = proc_maps_parse(line, &mapping);

    if (mapping.inode && !mapping.offset)
        *first = mapping;
    if (!name && !is_device)
        return true;

    struct known_range found = {
        .process = thread->process,
        .place = {(unsigned long)mapping.start, (unsigned long)mapping.size,
                  (unsigned long)(first->inode == mapping.inode ? first->start : mapping.start)},
        .contents = (uint32_t)(mapping.inode * 65599 + mapping.offset),
        .is_code = name};

    found.can_be_unloaded = name && can_be_unloaded(thread, &found, name, seen);

    for (struct known_range *range = ranges; range < ranges + count; range++) {
        if (range->is_stale && range->place.start == found.place.start &&
            range->place.size == found.place.size && range->contents == found.contents) {
            range->is_stale = false;
            return true;
        }
    }
    if (name) {
        if (!queue_has_room())
            return false;
        if (found.can_be_unloaded)
            found.version = read_version(thread, &found);
        mapping.process = mapping.thread = (uint32_t)thread->process->id;
        output_mapping(thread, &mapping, name);
    }
    if (count < RANGES_MAX)
        ranges[count++] = found;
    return true;
}

static bool is_replaced(const struct known_range *gone)
{
    for (const struct known_range *range = ranges; range < ranges + count; range++)
        if (range->process == gone->process && range->is_code && !range->is_stale &&
            (contains(gone, range->place.start) || contains(range, gone->place.start)))
            return true;
    return false;
}

/* Else the desk would give a library's name to the next one in its place, until we read the
 * mappings again. False if the queue had no room. */
static bool output_unloaded(const struct traced_thread *thread)
{
    bool has_room = true;

    for (struct known_range *range = ranges; range < ranges + count; range++) {
        if (!range->is_stale || !range->can_be_unloaded || is_replaced(range))
            continue;

        const struct mapping_record hole = {
            .header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, 0},
            .process = (uint32_t)thread->process->id,
            .thread = (uint32_t)thread->process->id,
            .start = range->place.start,
            .size = range->place.size};

        has_room = has_room && queue_has_room();
        if (has_room)
            output_mapping(thread, &hole, UNKNOWN_MAPPING_NAME);
        else
            range->is_stale = false;
    }
    return has_room;
}

static void read_mappings(struct traced_thread *thread)
{
    struct reader maps = {0};
    struct lines_seen seen = {0};
    bool is_whole = true;

    mark_stale(thread->process);
    reader_open(&maps, "/proc/%d/maps", thread->id);
    for (char *line; (line = reader_line(&maps));)
        is_whole &= take_line(thread, line, &seen);
    is_whole &= output_unloaded(thread);
    drop_stale();
    thread->faults = thread->stat.faults;
    thread->process->memory_size = is_whole ? thread->stat.memory_size : 0;
}

/* The loader puts a library where it has just taken one away. If so, the range is given up, and the
 * mappings are read before the next sample. */
static bool is_still_there(struct traced_thread *thread, struct known_range *range)
{
    if (!range->can_be_unloaded || read_version(thread, range) == range->version)
        return true;
    range->contents = 0;
    thread->process->memory_size = 0;
    return false;
}

static bool is_known_code(struct traced_thread *thread, unsigned long address)
{
    for (struct known_range *range = ranges; range < ranges + count; range++)
        if (range->process == thread->process && range->is_code && contains(range, address))
            return is_still_there(thread, range);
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

    if (!process->memory_size || !is_known_code(thread, registers_pc(registers)))
        read_mappings(thread);
    /* New code can't run without a page fault. */
    else if (thread->stat.faults != thread->faults ||
             thread->stat.memory_size != process->memory_size)
        read_if_affordable(thread);
    for (const struct known_range *range = ranges; range < ranges + count; range++)
        if (range->process == process && !range->is_code)
            limit = MIN(limit, range->place.start - sp);
    return (uint32_t)limit;
}

static bool is_pointed_at(const struct known_range *range, const uint32_t *blocks)
{
    unsigned long last = (range->place.start + range->place.size - 1) >> BLOCK_SHIFT;

    for (unsigned long block = range->place.start >> BLOCK_SHIFT; block <= last; block++)
        if (blocks[block % BLOCKS / 32] >> block % 32 & 1)
            return true;
    return false;
}

/* Any word of the sample may be a return address. Its low 32 bits tell enough. */
static void note_blocks_of_draft(uint32_t *blocks)
{
    const struct perf_event_header *draft = queue_next();
    const char *end = (const char *)draft + draft->size;

    memset(blocks, 0, BLOCKS / 8);
    for (const uint32_t *word = (const uint32_t *)draft; (const char *)word < end; word++) {
        uint32_t block = (*word >> BLOCK_SHIFT) % BLOCKS;

        blocks[block / 32] |= 1U << block % 32;
    }
}

/* A stack points into many libraries, and a new one can't have run without a page fault. Returns
 * the process's count of those, or 0 if it can't be told. */
static uint32_t count_faults(const struct traced_thread *thread)
{
    struct task_stat stat = thread->stat;

    if (stat.thread_count > 1 || (thread->stat_read_at != tracer.now &&
                                  !task_read_stat(thread->process->id, thread->id, &stat)))
        return 0;
    return stat.faults;
}

bool mappings_hold_for_draft(struct traced_thread *thread, const struct registers *registers)
{
    uint32_t blocks[BLOCKS / 32], faults = 0;
    bool has_blocks = false, has_faults = false, is_quiet = false, all_hold = true;

    if (!registers || session.settings.call_graph == CALL_GRAPH_NONE)
        return true;
    for (struct known_range *range = ranges; range < ranges + count; range++) {
        if (range->process != thread->process || !range->can_be_unloaded ||
            contains(range, registers_pc(registers)))
            continue;
        if (!has_faults) {
            faults = count_faults(thread);
            is_quiet = faults && faults == thread->faults_at_sample;
            thread->faults_at_sample = faults;
            has_faults = true;
        }
        if (faults && range->faults_at_check == faults)
            continue;
        /* Once the faults have stopped, checking every library spares the next samples a search. */
        if (!is_quiet && !has_blocks)
            note_blocks_of_draft(blocks);
        has_blocks = true;
        if (is_quiet || is_pointed_at(range, blocks)) {
            all_hold &= is_still_there(thread, range);
            range->faults_at_check = faults;
        }
    }
    return all_hold;
}
