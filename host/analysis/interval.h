/* Time that one sample begins and another ends, such as a call or a wait for a lock. */
#pragma once

#include "host/analysis/analysis.h"

/* What is kept of the first sample. */
struct interval {
    const struct task *task;
    const struct stack *stack;
    uint64_t start, ip;
    int32_t cpu;
    uint16_t misc;
};

struct interval interval_begin(const struct resolved_sample *sample);
/* Emits the time up to `end`, with the first sample's stack. */
void interval_emit(const struct interval *interval, const struct analysis_services *services,
                   const struct event *event, uint64_t end, const uint64_t *fields);
/* Tells apart threads. Each CPU has an idle task, and all of them have the tid 0. */
uint64_t interval_thread_key(const struct record *record);
