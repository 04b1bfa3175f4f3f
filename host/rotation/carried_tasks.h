/* The records that describe the tasks and mappings which exist now, so that the next file can begin
 * with them. They are kept as they came, and not as a machine has them, so that stock perf gets all
 * that it had. Memory follows what is alive on the board. A zeroed one is empty. */
#pragma once

#include "host/link/journal.h"
#include "host/perfdata/record.h"
#include "host/rotation/range_set.h"

/* A thread is still sampled after its EXIT, so it is kept until this many more have exited. */
enum { CARRIED_EXITS_KEPT = 1024 };

/* In the order in which they came. Processes share the records that they inherited. */
struct carried_mappings {
    VEC(struct carried_record *) list;
    size_t compacted_count;
    unsigned threads;
    uint64_t birth;           /* As an address space has it. */
    struct closed_range vdso; /* It starts at 0 if there is none. */
};

struct carried_tasks {
    struct table threads, processes; /* By tid, and carried_mappings by pid. */
    struct carried_mappings kernel;
    int32_t exited[CARRIED_EXITS_KEPT];
    size_t exits;
};

void carried_tasks_take(struct carried_tasks *tasks, const struct record *record);
/* Before that: adds the addresses at which the record, if it is a mapping, replaces other code. */
void carried_tasks_find_replaced(const struct carried_tasks *tasks,
                                 const struct recording *recording, const struct record *record,
                                 range_set *replaced);
/* Where that process has its vDSO, or NULL. */
const struct closed_range *carried_tasks_find_vdso(const struct carried_tasks *tasks, int32_t pid);
/* Writes them all with the time 0, which readers take for what was there before the recording. */
void carried_tasks_write(struct carried_tasks *tasks, const struct recording *recording,
                         uint64_t now, struct journal *journal);
/* Adds the pids of the processes, and of those whose mappings they have inherited. */
void carried_tasks_list_makers(const struct carried_tasks *tasks, struct table *pids);
void carried_tasks_deinit(struct carried_tasks *tasks);
