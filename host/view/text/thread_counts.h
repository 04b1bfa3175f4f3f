/* The counts that READ records give for each thread, summed over CPUs. A zeroed one is empty. */
#pragma once

#include <stdio.h>

#include "host/perfdata/record.h"

struct thread_count {
    int32_t pid, tid;
    VEC(uint64_t) by_event;
};

struct thread_counts {
    struct table by_thread;
    VEC(struct thread_count *) threads; /* In order of first appearance. */
};

/* Takes any record, and ignores all but READ. */
void thread_counts_add(struct thread_counts *counts, const struct recording *recording,
                       const struct record *record);
/* A row for each thread, and a column for each event that counted. */
void thread_counts_print(FILE *file, const struct thread_counts *counts,
                         const struct recording *recording);
void thread_counts_deinit(struct thread_counts *counts);

static inline uint64_t thread_count_of(const struct thread_count *thread, size_t event)
{
    return event < thread->by_event.count ? thread->by_event.items[event] : 0;
}
