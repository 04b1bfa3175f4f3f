/* The last stage of a pipeline whose samples go straight into a profile: it interns their stacks
 * and adds them, in order and in batches. With a thread of its own, it has the store's stacks and
 * the profile to itself until summer_wait() returns. */
#pragma once

#include "host/profile/profile.h"
#include "host/profile/stack_store.h"

/* A sample whose frames are named. Its callers are kept apart. */
struct named_sample {
    const struct event *event;
    const struct task *task;
    struct interned_frame *leaf;
    uint64_t time, period;
    int32_t cpu;
    uint16_t length; /* Of its chain; 0 if that is the leaf alone. */
    uint8_t end;     /* enum stack_end */
};

struct summer_batch {
    VEC(struct named_sample) samples;
    VEC(struct interned_frame *) chains; /* One after another. */
};

struct summer {
    struct summer_batch batch; /* The one being filled. */
    size_t batch_size;         /* In bytes. */
    struct summer_target *target;
    struct work_queue *queue; /* NULL without a thread. */
};

void summer_init(struct summer *summer, struct stack_store *store, struct profile *profile,
                 bool may_use_thread);
/* Waits, too. */
void summer_deinit(struct summer *summer);
/* Until the profile has all that was added. */
void summer_wait(struct summer *summer);
/* Hands the batch on, if it is full. Call it every few samples. */
void summer_drain(struct summer *summer);

/* `chain` has `sample.length` frames. */
static inline void summer_add(struct summer *summer, struct named_sample sample,
                              struct interned_frame *const *chain)
{
    enum { WRITTEN_AHEAD = 1024 }; /* The other thread's cache has the batch. */
    struct summer_batch *batch = &summer->batch;

    vec_push(&batch->samples, sample);
    __builtin_prefetch((char *)vec_last(&batch->samples) + WRITTEN_AHEAD, 1);
    if (!sample.length)
        return;
    vec_reserve(&batch->chains, batch->chains.count + sample.length);

    struct interned_frame **copy = batch->chains.items + batch->chains.count;

    __builtin_prefetch((char *)copy + WRITTEN_AHEAD, 1);
    for (size_t i = 0; i < sample.length; i++)
        copy[i] = chain[i];
    batch->chains.count += sample.length;
}
