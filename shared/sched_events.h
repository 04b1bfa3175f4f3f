/* The events that `record --sched` gives names of its own. docs/delays.md describes them. */
#pragma once

/* A sample with a thread's stack as it leaves the CPU to wait. */
#define SCHED_WAIT_NAME "sched-wait"

/* A sample of an interrupt's entry, but at the time of its exit and with its length as the period.
 * Interrupts that follow each other closely are added up into the last. */
#define SCHED_HARDIRQ_NAME "hardirq-time"
#define SCHED_SOFTIRQ_NAME "softirq-time"
#define SCHED_TIMER_IRQ_NAME "timer-irq-time"

/* Every tracepoint's data opens with a type of two bytes, and then a byte of these flags. */
enum {
    TRACEPOINT_FLAGS_OFFSET = 2,
    TRACEPOINT_SWITCH_IS_DUE = 0x04,
    TRACEPOINT_IN_HARDIRQ = 0x08,
    TRACEPOINT_IN_SOFTIRQ = 0x10,
};
