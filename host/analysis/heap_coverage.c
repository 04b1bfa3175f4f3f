#include "host/analysis/heap_coverage.h"

#include <stdio.h>

#include "host/base/memory.h"

/* Further names are summed up as one, which bounds the search for a name. */
enum { NAMES_MAX = 1000 };

static uint64_t key_of(int32_t pid, enum heap_uncovered_reason reason)
{
    return (uint64_t)(uint32_t)pid * UNCOVERED_REASONS + reason;
}

void heap_coverage_add(struct heap_coverage *coverage, enum heap_uncovered_reason reason,
                       const struct task *task, uint64_t since)
{
    if (table_get(&coverage->alive, key_of(task->pid, reason)))
        return;

    struct heap_omission *omission = memory_alloc(1, sizeof *omission);

    *omission = (struct heap_omission){reason, .pid = task->pid, .since = since, .processes = 1};
    /* The agent doesn't name a process that it has no room for. */
    snprintf(omission->comm, sizeof omission->comm, "%s",
             reason == UNCOVERED_TOO_MANY ? "[unknown]" : task->comm);
    table_add(&coverage->alive, key_of(task->pid, reason), omission);
}

bool heap_coverage_lacks_program(const struct heap_coverage *coverage, int32_t pid)
{
    return table_get(&coverage->alive, key_of(pid, UNCOVERED_PROGRAM));
}

void heap_coverage_take_back(struct heap_coverage *coverage, const struct task *task)
{
    uint64_t key = key_of(task->pid, UNCOVERED_PROGRAM);
    const struct heap_omission *omission = table_get(&coverage->alive, key);

    if (omission && strcmp(omission->comm, task->comm) == 0)
        free(table_remove(&coverage->alive, key, NULL));
}

static void add_to_sums(struct heap_omissions *sums, struct heap_omission omission)
{
    if (sums->count >= NAMES_MAX)
        strcpy(omission.comm, "[others]");
    vec_each(sum, sums) {
        if (sum->reason != omission.reason || strcmp(sum->comm, omission.comm) != 0)
            continue;
        omission.processes += sum->processes;
        if (omission.since < sum->since)
            *sum = omission;
        sum->processes = omission.processes;
        return;
    }
    vec_push(sums, omission);
}

void heap_coverage_end_process(struct heap_coverage *coverage, int32_t pid, bool is_kept)
{
    for (enum heap_uncovered_reason reason = 0; reason < UNCOVERED_REASONS; reason++) {
        struct heap_omission *omission = table_remove(&coverage->alive, key_of(pid, reason), NULL);

        if (omission && is_kept)
            add_to_sums(&coverage->ended, *omission);
        free(omission);
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct heap_omission *a = left, *b = right;

    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    return a->reason != b->reason ? (int)a->reason - (int)b->reason : strcmp(a->comm, b->comm);
}

void heap_coverage_summarize(const struct heap_coverage *coverage, struct heap_omissions *all)
{
    all->count = 0;
    vec_each(omission, &coverage->ended)
        vec_push(all, *omission);
    table_each(slot, &coverage->alive)
        add_to_sums(all, *(const struct heap_omission *)slot->value);
    vec_sort(all, compare_times);
}

void heap_coverage_deinit(struct heap_coverage *coverage)
{
    table_each(slot, &coverage->alive)
        free(slot->value);
    table_deinit(&coverage->alive);
    vec_deinit(&coverage->ended);
}
