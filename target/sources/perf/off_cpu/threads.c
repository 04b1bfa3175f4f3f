#include "target/sources/perf/off_cpu/threads.h"

#include "shared/sparse.h"

enum { BUCKETS = 1024 };

SPARSE struct watched_thread threads[TASKS_MAX];

/* Links are indexes plus one. */
static SPARSE uint16_t buckets[BUCKETS];
static uint16_t first_free, used;

struct watched_thread *threads_end(void)
{
    return threads + used;
}

struct watched_thread *threads_find(int id)
{
    unsigned link = buckets[(unsigned)id % BUCKETS];

    while (link && threads[link - 1].id != id)
        link = threads[link - 1].next;
    return link ? &threads[link - 1] : NULL;
}

struct watched_thread *threads_add(int id)
{
    uint16_t *bucket = &buckets[(unsigned)id % BUCKETS], link = first_free;

    if (link)
        first_free = threads[link - 1].next;
    else if (used < TASKS_MAX)
        link = ++used;
    else
        return NULL;
    threads[link - 1] = (struct watched_thread){.id = id, .next = *bucket};
    *bucket = link;
    return &threads[link - 1];
}

void threads_remove(struct watched_thread *thread)
{
    uint16_t *link = &buckets[(unsigned)thread->id % BUCKETS];
    uint16_t own = (uint16_t)(thread - threads + 1);

    while (*link != own)
        link = &threads[*link - 1].next;
    *link = thread->next;
    sample_pool_drop(&thread->wait);
    sample_pool_drop(&thread->waits[THREAD_BLOCKED].sample);
    sample_pool_drop(&thread->waits[THREAD_PREEMPTED].sample);
    thread->id = 0;
    thread->next = first_free;
    first_free = own;
}
