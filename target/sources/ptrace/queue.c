#include "target/sources/ptrace/queue.h"

#include <stddef.h>
#include <sys/mman.h>

/* Beside a sample: the thread's name, and its accounts. */
enum { SMALL_RECORDS_SIZE = 512 };

struct queue *queue;

/* A record doesn't wrap, but runs on into spare memory after the ring. */
bool queue_create(uint32_t size, uint32_t largest_record)
{
    queue = mmap(NULL, sizeof *queue + size + largest_record, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (queue == MAP_FAILED)
        return false;
    queue->size = size;
    queue->largest_record = largest_record;
    return true;
}

static void *record_at(uint32_t position)
{
    __sync_synchronize();
    return (char *)queue->records + (position & (queue->size - 1));
}

bool queue_is_half_full(void)
{
    return queue->head - queue->tail > queue->size / 2;
}

bool queue_has_room(void)
{
    return queue->head - queue->tail + queue->largest_record + SMALL_RECORDS_SIZE <= queue->size;
}

void *queue_next(void)
{
    return record_at(queue->head);
}

void queue_commit(void)
{
    const struct perf_event_header *record = queue_next();

    queue->head += record->size;
}

const struct perf_event_header *queue_peek(void)
{
    return queue->head == queue->tail ? NULL : record_at(queue->tail);
}

void queue_drop(const struct perf_event_header *record)
{
    uint32_t size = record->size;

    __sync_synchronize();
    queue->tail += size;
}
