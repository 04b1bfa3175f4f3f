/* The memory that the tracer and the agent share: a ring of records, and a few words about it. The
 * tracer writes records and the agent reads them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared/perf_abi.h"

/* What the tracer has met, and the user should hear of. */
enum tracer_problem { PROBLEM_REFUSED, PROBLEM_TOO_WIDE, PROBLEM_TOO_MANY, TRACER_PROBLEMS };

struct queue {
    uint32_t size, largest_record;
    /* The tracer's. Positions count all bytes so far, and wrap. */
    volatile uint32_t head;
    volatile uint32_t after_last_task_record;
    volatile uint32_t lost_samples;
    volatile bool has_met[TRACER_PROBLEMS], is_complete;
    /* The agent's. */
    volatile uint32_t tail;
    volatile uint8_t slowdown; /* The period is to be doubled this many times. */
    volatile uint8_t pauses;   /* Counts their starts and ends. */
    volatile bool should_stop;
    uint64_t records[];
};

extern struct queue *queue;

/* `size` is a power of two. */
bool queue_create(uint32_t size, uint32_t largest_record);
bool queue_is_half_full(void);
/* Whether the records of one sample fit, with those that go with it. */
bool queue_has_room(void);
/* Where the next record is to be written, in one piece. */
void *queue_next(void);
void queue_commit(void);

/* The oldest record, or NULL. */
const struct perf_event_header *queue_peek(void);
void queue_drop(const struct perf_event_header *record);
