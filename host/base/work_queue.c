#include "host/base/work_queue.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "host/base/memory.h"

enum { THREADS_MAX = 16, RING_SIZE_MIN = 8, RING_SIZE_MAX = 2 * THREADS_MAX };

/* musl's default is too small for the unwinder. */
enum { STACK_SIZE = 8 << 20 };

struct work_queue {
    const struct job_type *type;
    void *context;
    unsigned ring_size, thread_count;
    void *jobs[RING_SIZE_MAX];
    pthread_t threads[THREADS_MAX];

    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t has_work, has_progress;
    uint64_t submitted, started, finished;
    uint64_t awaited; /* The submitter waits for so many to be finished. */
    bool is_worked[RING_SIZE_MAX];
    bool is_finishing, is_closed;
};

unsigned work_thread_count(uint64_t asked)
{
    cpu_set_t allowed;
    struct rlimit limit;

    /* A thread's stack and heap reserve some 70 MiB of addresses, which the job may need. */
    if (!asked && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        return 1;
    /* The call fails where there are more CPUs than the set can hold. */
    if (!asked)
        asked = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint64_t)CPU_COUNT(&allowed)
                                                                    : THREADS_MAX;
    return (unsigned)MIN(asked, THREADS_MAX);
}

static void run_unlocked(struct work_queue *queue, void (*step)(void *, void *), unsigned slot)
{
    if (!step)
        return;
    pthread_mutex_unlock(&queue->lock);
    step(queue->context, queue->jobs[slot]);
    pthread_mutex_lock(&queue->lock);
}

/* A worker that finds another finishing leaves its job to that one. */
static void do_next_job(struct work_queue *queue)
{
    unsigned slot = queue->started++ % queue->ring_size;

    run_unlocked(queue, queue->type->work, slot);
    queue->is_worked[slot] = true;
    while (!queue->is_finishing && queue->is_worked[slot = queue->finished % queue->ring_size]) {
        queue->is_finishing = true;
        run_unlocked(queue, queue->type->finish, slot);
        queue->is_finishing = queue->is_worked[slot] = false;
        if (++queue->finished == queue->awaited)
            pthread_cond_signal(&queue->has_progress);
    }
}

static void *run_worker(void *argument)
{
    struct work_queue *queue = argument;

    pthread_mutex_lock(&queue->lock);
    while (!queue->is_closed) {
        if (queue->started < queue->submitted)
            do_next_job(queue);
        else
            pthread_cond_wait(&queue->has_work, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct work_queue *work_queue_create(const struct job_type *type, void *context, unsigned workers)
{
    struct work_queue *queue = memory_alloc(1, sizeof *queue);
    pthread_attr_t attributes;

    workers = MIN(workers, THREADS_MAX);
    queue->type = type;
    queue->context = context;
    queue->ring_size = workers ? MAX(2 * workers, RING_SIZE_MIN) : 1;
    for (unsigned i = 0; i < queue->ring_size; i++)
        queue->jobs[i] = memory_alloc(1, type->size);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_progress, NULL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (queue->thread_count < workers && pthread_create(&queue->threads[queue->thread_count],
                                                           &attributes, run_worker, queue) == 0)
        queue->thread_count++;
    pthread_attr_destroy(&attributes);
    return queue;
}

static void await_unfinished(struct work_queue *queue, unsigned at_most)
{
    queue->awaited = queue->submitted - at_most;
    while (queue->finished < queue->awaited)
        pthread_cond_wait(&queue->has_progress, &queue->lock);
}

void *work_queue_next(struct work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    /* Waiting for more than one saves most wake-ups. */
    if (queue->submitted - queue->finished == queue->ring_size)
        await_unfinished(queue, queue->ring_size / 2);
    pthread_mutex_unlock(&queue->lock);
    return queue->jobs[queue->submitted % queue->ring_size];
}

void work_queue_submit(struct work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->submitted++;
    if (!queue->thread_count)
        do_next_job(queue);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_work);
}

void work_queue_wait(struct work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    await_unfinished(queue, 0);
    pthread_mutex_unlock(&queue->lock);
}

void work_queue_destroy(struct work_queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    await_unfinished(queue, 0);
    queue->is_closed = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    for (unsigned i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
    for (unsigned i = 0; i < queue->ring_size; i++) {
        if (queue->type->deinit)
            queue->type->deinit(queue->context, queue->jobs[i]);
        free(queue->jobs[i]);
    }
    pthread_cond_destroy(&queue->has_progress);
    pthread_cond_destroy(&queue->has_work);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
