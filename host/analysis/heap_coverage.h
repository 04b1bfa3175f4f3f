/* The processes that the agent has reported as not covered. Memory follows those that are alive,
 * and the distinct names of the others. A zeroed one is empty. */
#pragma once

#include "host/base/table.h"
#include "host/profile/heap_summary.h"

struct heap_coverage {
    struct table alive;          /* Each a heap_omission of one process, by pid and reason. */
    struct heap_omissions ended; /* Summed up. */
};

void heap_coverage_add(struct heap_coverage *coverage, enum heap_uncovered_reason reason,
                       const struct task *task, uint64_t since);
/* Whether the process runs a program that hasn't loaded the library. */
bool heap_coverage_lacks_program(const struct heap_coverage *coverage, int32_t pid);
/* The process has loaded the library. If it has kept its name, it was only slow to do so. */
void heap_coverage_take_back(struct heap_coverage *coverage, const struct task *task);
/* At an exec or an exit. Without `is_kept`, what was said of the process is forgotten. */
void heap_coverage_end_process(struct heap_coverage *coverage, int32_t pid, bool is_kept);
void heap_coverage_summarize(const struct heap_coverage *coverage, struct heap_omissions *all);
void heap_coverage_deinit(struct heap_coverage *coverage);
