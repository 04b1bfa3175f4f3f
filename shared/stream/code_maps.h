/* The executable mappings of each process, as the agent has told them to the desk. They turn an
 * address into a file and an offset, which is the same in every process.
 *
 * The table has a fixed size, and forgets first the processes that weren't sampled of late. Without
 * its mappings a process's samples only take more bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CODE_MAPPINGS = 1280, CODE_PROCESS_SETS = 64, CODE_PROCESS_WAYS = 4 };

struct code_mapping {
    uint64_t start;
    uint32_t size, offset;
    uint32_t file; /* From code_file_key(). */
    uint32_t process;
};

struct code_process {
    uint32_t id;
    uint32_t version;      /* Differs after any change, and between processes. */
    uint16_t first, count; /* Its mappings, by rising address. */
    bool is_whole;         /* We have seen them all, from its exec or that of an ancestor. */
    bool was_sampled;      /* Since the table was last compacted while crowded. */
};

/* Zeroed, it is empty. */
struct code_maps {
    /* The first `used` mappings are taken, and `alive` of those still belong to a process. The rest
     * are holes, left by processes that have ended or whose mappings have moved. */
    unsigned used, alive;
    uint32_t changes;       /* The last `version` given out. */
    uint8_t forgotten[512]; /* A bit for each process, by its id. */
    struct code_process processes[CODE_PROCESS_SETS][CODE_PROCESS_WAYS];
    struct code_mapping mappings[CODE_MAPPINGS];
};

/* One process's mappings, valid until the table is changed. Zeroed, it has none. */
struct process_code {
    const struct code_mapping *first, *last_hit;
    unsigned count;
    uint32_t version; /* The process's, or 0 if it may have mappings besides these. */
};

/* A number for the contents of a mapped file, which is its stamp (shared/file_identity.h). 0 for
 * code that has no file, or an unknown one. */
uint32_t code_file_key(const char *path, uint32_t stamp, uint64_t start);

/* Each of these is about the process `id`. */
void code_maps_add(struct code_maps *maps, uint32_t id, uint64_t start, uint64_t size,
                   uint64_t offset, uint32_t file);
void code_maps_fork(struct code_maps *maps, uint32_t id, uint32_t parent_id);
void code_maps_exec(struct code_maps *maps, uint32_t id);
void code_maps_exit(struct code_maps *maps, uint32_t id);
/* Some records were lost, so any process may have other mappings now. */
void code_maps_clear(struct code_maps *maps);
/* True once, for a process that was forgotten for want of room. */
bool code_maps_take_forgotten(struct code_maps *maps, uint32_t process);

struct process_code code_maps_for_sample(struct code_maps *maps, uint32_t id);
/* NULL if no mapping holds the address. The end counts, since a call may be the last instruction.
 */
const struct code_mapping *process_code_find(struct process_code *code, uint64_t address);
/* False for a vDSO, for code that was made at run time, and where we don't know. */
bool process_code_is_in_file(struct process_code *code, uint64_t address);

static inline uint32_t code_mapping_offset(const struct code_mapping *mapping, uint64_t address)
{
    return (uint32_t)address - (uint32_t)mapping->start + mapping->offset;
}
