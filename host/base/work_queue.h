/* Hands jobs from one thread to workers. Their `work` runs side by side, and their `finish` one at
 * a time in the order of submitting, so the result doesn't depend on how many workers there are.
 *
 * The jobs are a ring of zeroed structs that is used again and again, so their buffers are too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Either of the first two may be NULL. */
struct job_type {
    void (*work)(void *context, void *job);
    void (*finish)(void *context, void *job);
    void (*deinit)(void *context, void *job); /* For each of the ring, at the end. May be NULL. */
    size_t size;
};

struct work_queue;

/* How many threads to keep busy, for the value of --jobs. 0 asks for all that this process may use.
 */
unsigned work_thread_count(uint64_t asked);

/* If no worker can be started, a job is done as it is submitted. */
struct work_queue *work_queue_create(const struct job_type *type, void *context, unsigned workers);
/* The job to fill next. It is as it was last finished. Waits if the ring is full. */
void *work_queue_next(struct work_queue *queue);
void work_queue_submit(struct work_queue *queue);
/* Until all that was submitted is finished. */
void work_queue_wait(struct work_queue *queue);
/* Waits, too. */
void work_queue_destroy(struct work_queue *queue);
