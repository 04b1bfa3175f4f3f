#include "host/profile/task_store.h"

void task_store_deinit(struct task_store *store)
{
    table_deinit(&store->tasks);
    arena_deinit(&store->arena);
}

static bool same_task(const void *value, const void *wanted)
{
    const struct task *a = value, *b = wanted;

    return a->pid == b->pid && a->tid == b->tid && a->comm == b->comm;
}

static uint64_t hash_task(const struct task *task)
{
    return hash_mix((uintptr_t)task->comm, (uint64_t)task->pid << 32 | (uint32_t)task->tid);
}

static inline struct task *intern_task(struct task_store *store, const struct task *wanted)
{
    struct task *task = table_find(&store->tasks, hash_task(wanted), same_task, wanted);

    if (!task) {
        task = arena_copy(&store->arena, wanted, sizeof *wanted);
        task->id = (unsigned)store->tasks.count;
        table_add(&store->tasks, hash_task(task), task);
    }
    return task;
}

const struct task *task_store_intern(struct task_store *store, int32_t pid, int32_t tid,
                                     const char *comm)
{
    struct task *task = intern_task(store, &(struct task){.pid = pid, .tid = tid, .comm = comm});

    if (!task->command)
        task->command = intern_task(store, &(struct task){.pid = -1, .tid = -1, .comm = comm});
    return task;
}

void task_store_name(struct task_store *store, const struct thread *before, const char *comm)
{
    struct task wanted = {.pid = before->pid, .tid = before->tid, .comm = before->comm};
    struct task *task = table_find(&store->tasks, hash_task(&wanted), same_task, &wanted);

    if (task)
        task->comm = ((struct task *)task->command)->comm = comm;
}
