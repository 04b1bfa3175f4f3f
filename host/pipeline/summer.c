#include "host/pipeline/summer.h"

#include <sys/param.h>

#include "host/base/memory.h"
#include "host/base/work_queue.h"

/* One stays in the CPU's cache, and the other is worth waking a thread for. */
enum { OWN_BATCH_SIZE = 8 << 10, THREAD_BATCH_SIZE = 160 << 10 };

/* Apart from the summer, whose fields change with each sample while the thread reads these. */
struct summer_target {
    struct stack_store *store;
    struct profile *profile;
};

/* Returns the end of their chains. */
static struct interned_frame *const *sum_some(const struct summer_target *target,
                                              const struct named_sample *samples, size_t count,
                                              struct interned_frame *const *chains)
{
    struct stack_frames frames[STACKS_AT_ONCE];
    const struct stack *stacks[STACKS_AT_ONCE];
    struct resolved_sample resolved[STACKS_AT_ONCE];

    if (!count)
        return chains;
    for (size_t i = 0; i < count; i++) {
        const struct named_sample *sample = &samples[i];

        frames[i] = (struct stack_frames){sample->leaf, sample->length ? chains : &sample->leaf,
                                          MAX(sample->length, 1), sample->end};
        if (sample->length)
            chains += sample->length;
    }
    stack_store_stacks(target->store, frames, count, stacks);
    for (size_t i = 0; i < count; i++) {
        const struct named_sample *sample = &samples[i];

        __builtin_prefetch(stacks[i]);
        resolved[i] = (struct resolved_sample){.event = sample->event,
                                               .task = sample->task,
                                               .stack = stacks[i],
                                               .time = sample->time,
                                               .period = sample->period,
                                               .cpu = sample->cpu};
    }
    profile_add_batch(target->profile, resolved, count);
    return chains;
}

static void sum_batch(void *target, void *job)
{
    struct summer_batch *batch = job;
    struct interned_frame *const *chains = batch->chains.items;

    for (size_t done = 0; done < batch->samples.count; done += STACKS_AT_ONCE)
        chains = sum_some(target, batch->samples.items + done,
                          MIN(batch->samples.count - done, STACKS_AT_ONCE), chains);
    batch->samples.count = batch->chains.count = 0;
}

static void deinit_batch(void *context, void *job)
{
    struct summer_batch *batch = job;

    (void)context;
    vec_deinit(&batch->samples);
    vec_deinit(&batch->chains);
}

void summer_init(struct summer *summer, struct stack_store *store, struct profile *profile,
                 bool may_use_thread)
{
    static const struct job_type type = {NULL, sum_batch, deinit_batch,
                                         sizeof(struct summer_batch)};

    *summer = (struct summer){.batch_size = may_use_thread ? THREAD_BATCH_SIZE : OWN_BATCH_SIZE,
                              .target = memory_alloc(1, sizeof *summer->target)};
    *summer->target = (struct summer_target){store, profile};
    if (may_use_thread)
        summer->queue = work_queue_create(&type, summer->target, 1);
}

void summer_deinit(struct summer *summer)
{
    summer_wait(summer);
    work_queue_destroy(summer->queue);
    deinit_batch(NULL, &summer->batch);
    free(summer->target);
    *summer = (struct summer){0};
}

/* The last batch is summed here, so that a caller who waits often never wakes the thread. */
void summer_wait(struct summer *summer)
{
    if (summer->queue)
        work_queue_wait(summer->queue);
    sum_batch(summer->target, &summer->batch);
}

void summer_drain(struct summer *summer)
{
    struct summer_batch full = summer->batch;

    if (full.samples.count * sizeof(struct named_sample) + full.chains.count * sizeof(void *) <
        summer->batch_size)
        return;
    if (!summer->queue) {
        sum_batch(summer->target, &summer->batch);
        return;
    }

    struct summer_batch *job = work_queue_next(summer->queue);

    summer->batch = *job;
    *job = full;
    work_queue_submit(summer->queue);
}
