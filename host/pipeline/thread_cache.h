/* Spares a sample the look-ups of its thread, its task and its mappings. */
#pragma once

#include "host/pipeline/stack_builder.h"

enum { CACHED_THREADS = 16 };

/* What was last looked up for a thread. It is valid while its epoch is the cache's. */
struct cached_thread {
    uint64_t epoch;
    int32_t pid, tid;
    struct thread *thread;
    const struct task *task;
    struct mapping_cache mappings;
};

struct thread_cache {
    uint64_t epoch; /* Never 0, which is that of an unused slot. */
    struct cached_thread slots[CACHED_THREADS];
};

void thread_cache_init(struct thread_cache *cache);
/* Call it whenever the machine or the store may have changed. The builder forgets the kernel's
 * mappings too. */
void thread_cache_forget(struct thread_cache *cache, struct stack_builder *builder);
/* Gives the thread its slot, whatever that held. */
void thread_cache_fill(struct thread_cache *cache, struct stack_builder *builder, int32_t pid,
                       int32_t tid);

static inline size_t thread_cache_slot(int32_t tid)
{
    return (uint32_t)tid % CACHED_THREADS;
}

static inline bool thread_cache_has(const struct thread_cache *cache, int32_t pid, int32_t tid)
{
    const struct cached_thread *cached = &cache->slots[thread_cache_slot(tid)];

    return cached->epoch == cache->epoch && cached->tid == tid && cached->pid == pid;
}
