#include "shared/stream/code_maps.h"

#include <string.h>

#include "shared/file_identity.h"

/* One process may have this many. The table is crowded when it has no room for twice that. */
enum { PROCESS_MAPPINGS_MAX = CODE_MAPPINGS / 5 };

#define WIDE_VDSO_KEY UINT32_MAX

uint32_t code_file_key(const char *path, uint32_t stamp, uint64_t start)
{
    /* The vDSO has no stamp, so it takes STAMP_GONE, which is no file's key. A 64-bit kernel has a
     * vDSO for each word size, and the address tells which this is. */
    if (strncmp(path, "[vdso", strlen("[vdso")) == 0)
        return start > UINT32_MAX ? WIDE_VDSO_KEY : STAMP_GONE;
    /* perf's names for memory without a file start with "//" or "[". */
    return path[0] == '/' && path[1] != '/' && stamp >= STAMP_FIRST ? stamp : 0;
}

static struct code_process *find_process(struct code_maps *maps, uint32_t id)
{
    struct code_process *set = maps->processes[id % CODE_PROCESS_SETS];

    for (unsigned way = 0; id && way < CODE_PROCESS_WAYS; way++)
        if (set[way].id == id)
            return &set[way];
    return NULL;
}

static void remove_process(struct code_maps *maps, struct code_process *process)
{
    maps->alive -= process->count;
    *process = (struct code_process){0};
}

static uint8_t *forgotten_byte(struct code_maps *maps, uint32_t id)
{
    return &maps->forgotten[id / 8 % sizeof maps->forgotten];
}

static void forget(struct code_maps *maps, struct code_process *process)
{
    *forgotten_byte(maps, process->id) |= (uint8_t)(1 << process->id % 8);
    remove_process(maps, process);
}

bool code_maps_take_forgotten(struct code_maps *maps, uint32_t process)
{
    uint8_t *byte = forgotten_byte(maps, process), bit = (uint8_t)(1 << process % 8);
    bool was_forgotten = *byte & bit;

    *byte &= (uint8_t)~bit;
    return was_forgotten;
}

/* Takes a free way of the set, or else that of a process which wasn't sampled, or else the last. */
static struct code_process *add_process(struct code_maps *maps, uint32_t id)
{
    struct code_process *set = maps->processes[id % CODE_PROCESS_SETS], *place = set;

    code_maps_exit(maps, id);
    for (unsigned way = 1; way < CODE_PROCESS_WAYS && place->id; way++)
        if (!set[way].id || place->was_sampled)
            place = &set[way];
    if (place->id)
        forget(maps, place);
    *place = (struct code_process){.id = id, .version = ++maps->changes};
    return place;
}

/* Closes the holes. While the table is crowded it also forgets idle processes, the oldest first.
 * Those that stay count as idle from then on. */
static void compact(struct code_maps *maps)
{
    unsigned kept = 0;

    for (unsigned at = 0; at < maps->used; at++) {
        struct code_process *process = find_process(maps, maps->mappings[at].process);

        if (!process || !process->count || process->first != at)
            continue;
        if (maps->alive > CODE_MAPPINGS - 2 * PROCESS_MAPPINGS_MAX) {
            if (!process->was_sampled) {
                forget(maps, process);
                continue;
            }
            process->was_sampled = false;
        }
        memmove(maps->mappings + kept, maps->mappings + at,
                process->count * sizeof *maps->mappings);
        process->first = (uint16_t)kept;
        kept += process->count;
        at += process->count - 1;
    }
    maps->used = kept;
}

/* Makes room to copy one process's mappings to the end, and for the two that an insertion may add.
 * It also compacts once the holes outweigh the rest, since memory that is never touched costs
 * nothing. */
static void make_room(struct code_maps *maps)
{
    while (maps->used + PROCESS_MAPPINGS_MAX + 2 > CODE_MAPPINGS ||
           maps->used > 2 * maps->alive + PROCESS_MAPPINGS_MAX / 2)
        compact(maps);
}

/* A process's mappings can grow only at the end of the table. */
static void copy_to_end(struct code_maps *maps, struct code_process *process, unsigned from)
{
    process->first = (uint16_t)maps->used;
    for (unsigned i = 0; i < process->count; i++) {
        maps->mappings[maps->used] = maps->mappings[from + i];
        maps->mappings[maps->used++].process = process->id;
    }
}

static uint64_t end_of(const struct code_mapping *mapping)
{
    return mapping->start + mapping->size;
}

/* Puts a mapping among `count` others, in place of what it covers. Returns the new count. */
static unsigned insert(struct code_mapping *mappings, unsigned count,
                       const struct code_mapping *added)
{
    struct code_mapping pieces[3];
    unsigned first = 0, end, piece_count = 0;

    while (first < count && end_of(&mappings[first]) <= added->start)
        first++;
    for (end = first; end < count && mappings[end].start < end_of(added);)
        end++;
    if (end > first && mappings[first].start < added->start) {
        pieces[0] = mappings[first];
        pieces[piece_count++].size = (uint32_t)(added->start - mappings[first].start);
    }
    pieces[piece_count++] = *added;
    if (end > first && end_of(&mappings[end - 1]) > end_of(added)) {
        struct code_mapping *tail = &pieces[piece_count++];
        uint32_t covered = (uint32_t)(end_of(added) - mappings[end - 1].start);

        *tail = mappings[end - 1];
        tail->start += covered;
        tail->offset += covered;
        tail->size -= covered;
    }
    memmove(mappings + first + piece_count, mappings + end, (count - end) * sizeof *mappings);
    memcpy(mappings + first, pieces, piece_count * sizeof *mappings);
    return first + piece_count + count - end;
}

void code_maps_add(struct code_maps *maps, uint32_t id, uint64_t start, uint64_t size,
                   uint64_t offset, uint32_t file)
{
    const struct code_mapping added = {start, (uint32_t)size, (uint32_t)offset,
                                       (offset + size) >> 32 ? 0 : file, id};

    if (!id)
        return;
    make_room(maps);

    struct code_process *process = find_process(maps, id) ?: add_process(maps, id);

    process->version = ++maps->changes;
    /* A mapping that doesn't fit is left out, so the rest are no longer the process's whole
     * code. Those that it covers no longer say which file is there. */
    if (size >> 32 || process->count >= PROCESS_MAPPINGS_MAX - 2) {
        struct code_mapping *old = maps->mappings + process->first;

        for (unsigned left = process->count; left; left--, old++)
            if (old->start < start + size && start < end_of(old))
                old->file = 0;
        process->is_whole = false;
        return;
    }
    if (!process->count || process->first + process->count != maps->used)
        copy_to_end(maps, process, process->first);
    maps->alive -= process->count;
    process->count = (uint16_t)insert(maps->mappings + process->first, process->count, &added);
    maps->alive += process->count;
    maps->used = process->first + process->count;
}

void code_maps_fork(struct code_maps *maps, uint32_t id, uint32_t parent_id)
{
    make_room(maps);
    code_maps_exit(maps, id);

    const struct code_process *found = find_process(maps, parent_id);

    if (!found || !id)
        return;

    const struct code_process parent = *found;
    struct code_process *child = add_process(maps, id);

    child->count = parent.count;
    child->is_whole = parent.is_whole;
    maps->alive += child->count;
    copy_to_end(maps, child, parent.first);
}

void code_maps_exec(struct code_maps *maps, uint32_t id)
{
    if (id)
        add_process(maps, id)->is_whole = true;
}

void code_maps_exit(struct code_maps *maps, uint32_t id)
{
    struct code_process *process = find_process(maps, id);

    if (process)
        remove_process(maps, process);
}

void code_maps_clear(struct code_maps *maps)
{
    memset(maps->processes, 0, sizeof maps->processes);
    maps->used = maps->alive = 0;
}

struct process_code code_maps_for_sample(struct code_maps *maps, uint32_t id)
{
    struct code_process *process = find_process(maps, id);

    if (!process || !process->count)
        return (struct process_code){0};
    process->was_sampled = true;
    return (struct process_code){maps->mappings + process->first, maps->mappings + process->first,
                                 process->count, process->is_whole ? process->version : 0};
}

const struct code_mapping *process_code_find(struct process_code *code, uint64_t address)
{
    const struct code_mapping *found = code->first;

    if (!found || address - code->last_hit->start < code->last_hit->size)
        return code->last_hit;
    /* The last that starts at or below the address. */
    for (unsigned count = code->count; count > 1; count -= count / 2)
        if (found[count / 2].start <= address)
            found += count / 2;
    return address - found->start <= found->size ? code->last_hit = found : NULL;
}

bool process_code_is_in_file(struct process_code *code, uint64_t address)
{
    const struct code_mapping *mapping = process_code_find(code, address);

    return mapping && mapping->file >= STAMP_FIRST && mapping->file != WIDE_VDSO_KEY;
}
