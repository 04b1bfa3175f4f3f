/* Divides a stretch of a thread's life among its causes. Switches, wake-ups and interrupts give
 * exact times. The timer's samples only divide the time that a thread ran among its stacks. */
#pragma once

#include "host/delays/causes.h"
#include "host/delays/cycles.h"

struct explainer {
    const struct schedule *schedule;
    struct activities *activities;
};

/* The times that these add to `causes` make up the whole stretch. */
void explain_stretch(const struct explainer *explainer, const struct sched_thread *thread,
                     uint64_t from, uint64_t to, struct causes *causes);
void explain_cycle(const struct explainer *explainer, const struct sched_thread *thread,
                   const struct cycle *cycle, struct causes *causes);
