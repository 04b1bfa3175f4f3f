#include "host/view/text/thread_counts.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/view/text/record_text.h"

static struct thread_count *find_thread(struct thread_counts *counts, int32_t pid, int32_t tid)
{
    uint64_t key = (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
    struct thread_count *thread = table_get(&counts->by_thread, key);

    if (!thread) {
        thread = memory_alloc(1, sizeof *thread);
        *thread = (struct thread_count){.pid = pid, .tid = tid};
        table_add(&counts->by_thread, key, thread);
        vec_push(&counts->threads, thread);
    }
    return thread;
}

void thread_counts_add(struct thread_counts *counts, const struct recording *recording,
                       const struct record *record)
{
    if (record->type != PERF_RECORD_READ || !record->event)
        return;

    struct thread_count *thread = find_thread(counts, record->pid, record->tid);

    for (size_t i = 0; i < record_read_count(recording, record); i++) {
        struct read_value counter = record_read_value(recording, record, i);
        size_t event = record_counter_event(recording, record, counter)->index;

        if (event >= thread->by_event.count)
            vec_resize(&thread->by_event, event + 1);
        thread->by_event.items[event] += counter.value;
    }
}

static void widen(int *width, int64_t number)
{
    int digits = snprintf(NULL, 0, "%" PRId64, number);

    if (digits > *width)
        *width = digits;
}

void thread_counts_print(FILE *file, const struct thread_counts *counts,
                         const struct recording *recording)
{
    int pid_width = 3;
    int tid_width = 3;
    VEC(int) widths = {0};

    vec_each(thread, &counts->threads) {
        widen(&pid_width, (*thread)->pid);
        widen(&tid_width, (*thread)->tid);
        while (widths.count < (*thread)->by_event.count)
            vec_push(&widths, (int)strlen(recording->events.items[widths.count]->name));
        for (size_t i = 0; i < widths.count; i++)
            widen(&widths.items[i], (int64_t)thread_count_of(*thread, i));
    }
    fprintf(file, "# %*s  %*s", pid_width, "PID", tid_width, "TID");
    for (size_t i = 0; i < widths.count; i++)
        fprintf(file, "  %*s", widths.items[i], recording->events.items[i]->name);
    fputc('\n', file);
    vec_each(thread, &counts->threads) {
        fprintf(file, "  %*d  %*d", pid_width, (*thread)->pid, tid_width, (*thread)->tid);
        for (size_t i = 0; i < widths.count; i++)
            fprintf(file, "  %*" PRIu64, widths.items[i], thread_count_of(*thread, i));
        fputc('\n', file);
    }
    vec_deinit(&widths);
}

void thread_counts_deinit(struct thread_counts *counts)
{
    vec_each(thread, &counts->threads) {
        vec_deinit(&(*thread)->by_event);
        free(*thread);
    }
    vec_deinit(&counts->threads);
    table_deinit(&counts->by_thread);
}
