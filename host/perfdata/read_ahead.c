#include "host/perfdata/read_ahead.h"

#include <string.h>
#include <sys/param.h>

#include "host/base/memory.h"
#include "host/base/work_queue.h"

enum { BATCH_SIZE = 512 << 10 };

struct record_batch {
    record_list records;
    size_t size; /* Of all that they hold on to. */
    struct arena copies;
    VEC(struct arena) spent;
    uint64_t release_from, release_to;
};

struct read_ahead {
    const struct byte_source *source;
    order_release_fn *deliver;
    void *context;
    bool is_quick;
    struct work_queue *queue;
    struct record_batch *batch; /* The one being filled. */
};

static void release_pages(const struct read_ahead *ahead, struct record_batch *batch)
{
    byte_source_release(ahead->source, batch->release_from, batch->release_to);
    batch->release_from = batch->release_to = 0;
}

static void deliver_batch(void *context, void *job)
{
    const struct read_ahead *ahead = context;
    struct record_batch *batch = job;

    ahead->deliver(ahead->context, batch->records.items, batch->records.count);
    if (ahead->is_quick)
        release_pages(ahead, batch);
}

/* On the reader's thread, which has the time for it. */
static void clear_batch(const struct read_ahead *ahead, struct record_batch *batch)
{
    release_pages(ahead, batch);
    vec_each(arena, &batch->spent)
        arena_deinit(arena);
    arena_deinit(&batch->copies);
    batch->records.count = batch->spent.count = batch->size = 0;
}

static void deinit_batch(void *context, void *job)
{
    struct record_batch *batch = job;

    clear_batch(context, batch);
    vec_deinit(&batch->records);
    vec_deinit(&batch->spent);
}

static void submit(struct read_ahead *ahead)
{
    work_queue_submit(ahead->queue);
    ahead->batch = work_queue_next(ahead->queue);
    clear_batch(ahead, ahead->batch);
}

struct read_ahead *read_ahead_create(const struct byte_source *source, order_release_fn *deliver,
                                     void *context, bool is_quick)
{
    static const struct job_type type = {NULL, deliver_batch, deinit_batch,
                                         sizeof(struct record_batch)};
    struct read_ahead *ahead = memory_alloc(1, sizeof *ahead);

    *ahead = (struct read_ahead){
        .source = source, .deliver = deliver, .context = context, .is_quick = is_quick};
    ahead->queue = work_queue_create(&type, ahead, 1);
    ahead->batch = work_queue_next(ahead->queue);
    return ahead;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    work_queue_submit(ahead->queue);
    work_queue_destroy(ahead->queue);
    free(ahead);
}

void read_ahead_add(struct read_ahead *ahead, const struct queued_record *records, size_t count,
                    size_t mean_size)
{
    while (count) {
        struct record_batch *batch = ahead->batch;
        size_t taken = MIN(count, (BATCH_SIZE - batch->size) / mean_size + 1);

        vec_reserve(&batch->records, batch->records.count + taken);
        memcpy(batch->records.items + batch->records.count, records, taken * sizeof *records);
        batch->records.count += taken;
        batch->size += taken * mean_size;
        records += taken;
        count -= taken;
        if (batch->size >= BATCH_SIZE)
            submit(ahead);
    }
}

void read_ahead_add_copy(struct read_ahead *ahead, struct queued_record record, size_t size,
                         size_t mean_size)
{
    record.bytes = arena_copy(&ahead->batch->copies, record.bytes, size);
    read_ahead_add(ahead, &record, 1, MAX(size, mean_size));
}

void read_ahead_free(struct read_ahead *ahead, struct arena arena)
{
    if (arena.chunks)
        vec_push(&ahead->batch->spent, arena);
}

void read_ahead_release_source(struct read_ahead *ahead, uint64_t from, uint64_t to)
{
    if (!ahead->batch->release_to)
        ahead->batch->release_from = from;
    ahead->batch->release_to = to;
}

void read_ahead_wait(struct read_ahead *ahead)
{
    if (ahead->batch->records.count)
        submit(ahead);
    work_queue_wait(ahead->queue);
}
