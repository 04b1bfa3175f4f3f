#include "host/pipeline/thread_cache.h"

void thread_cache_init(struct thread_cache *cache)
{
    *cache = (struct thread_cache){.epoch = 1};
}

void thread_cache_forget(struct thread_cache *cache, struct stack_builder *builder)
{
    cache->epoch++;
    stack_builder_init_mappings(builder, &builder->kernel, NULL);
}

void thread_cache_fill(struct thread_cache *cache, struct stack_builder *builder, int32_t pid,
                       int32_t tid)
{
    struct cached_thread *cached = &cache->slots[thread_cache_slot(tid)];
    /* The machine may replace an older thread with this tid. That one had this same slot, so no
     * other slot is left pointing to it. */
    struct thread *thread = machine_thread(builder->machine, pid, tid);
    const char *comm = machine_comm(builder->machine, thread);

    *cached = (struct cached_thread){
        .epoch = cache->epoch,
        .pid = pid,
        .tid = tid,
        .thread = thread,
        .task = task_store_intern(&builder->store->tasks, thread->pid, thread->tid, comm),
    };
    stack_builder_init_mappings(builder, &cached->mappings, thread->space);
}
