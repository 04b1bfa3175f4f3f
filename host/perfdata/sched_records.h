/* The scheduler's records in one form, whether they are samples of its tracepoints or the kernel's
 * switch records, and whether our agent or stock perf recorded them. */
#pragma once

#include "host/perfdata/record.h"

enum sched_record_kind {
    SCHED_RECORD_SWITCH,
    SCHED_RECORD_WAKING,     /* sched_waking, which fires in the waker. */
    SCHED_RECORD_WAKEUP,     /* sched_wakeup, which may fire on the woken thread's CPU. */
    SCHED_RECORD_WAKEUP_NEW, /* A new thread's first. */
    SCHED_RECORD_WAIT_STACK, /* The sample's stack is where its thread is about to wait. */
    SCHED_RECORD_INTERRUPT,  /* One that ends now. */
    SCHED_RECORD_GAP,        /* Records are missing before this one, on its CPU or on all. */
};

enum {
    SCHED_IDLE_TID = 0,
    SCHED_UNKNOWN_TID = -1,
    /* The kernel's own scale: -1 is SCHED_DEADLINE, 0 to 99 are real-time, and 120 is nice 0. */
    SCHED_FIRST_NORMAL_PRIORITY = 100,
    SCHED_NICE_0_PRIORITY = 120,
    SCHED_UNKNOWN_PRIORITY = 1000,
    SCHED_NAME_SIZE = 64,
};

struct sched_task {
    int32_t tid;
    int priority;
    char comm[17]; /* Cleaned; "" in a switch record. */
};

struct sched_record {
    enum sched_record_kind kind;
    struct sched_task prev; /* Of a switch. */
    struct sched_task next; /* Of a switch; or the thread that is woken. */
    /* Of a switch: how `prev` leaves. 'R' if it could run on, else as in /proc: 'S', 'D' and so on.
     * A switch record tells only 'R' from 'S', and before Linux 4.17 not even that. */
    char prev_state;
    bool preempted_in_kernel; /* An 'R' that the kernel prints as "R+". */
    int target_cpu;           /* Of a wake-up; or NO_CPU. */
    bool in_interrupt;        /* The wake-up came from one, and not from the sample's thread. */
    char interrupt[SCHED_NAME_SIZE]; /* As in "IRQ 27 (eth0)" or "softirq NET_RX". */
};

/* Which of those a recording has. */
struct sched_contents {
    const struct event *switches; /* The tracepoint, or an event with switch records; or NULL. */
    const struct event *waits;    /* Only `record --sched` has it. */
    bool has_priorities, has_wakeups, has_interrupts;
};

struct sched_contents sched_contents_of(const struct recording *recording);
/* Whether the periods of its samples are the lengths of interrupts. */
bool sched_event_times_interrupts(const struct event *event);

struct sched_reader;

struct sched_reader *sched_reader_create(const struct recording *recording);
void sched_reader_destroy(struct sched_reader *reader);
/* False for any other record. A switch comes once, though the kernel may record it twice. */
bool sched_read(struct sched_reader *reader, const struct record *record, struct sched_record *out);
