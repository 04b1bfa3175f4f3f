#include "target/sources/perf/sched/compact.h"

#include <string.h>

#include "shared/thread_time.h"
#include "target/files.h"

/* A thread may have any slot of one set. */
enum { SETS = 256, SLOTS_A_SET = 4 };

/* As the kernel gives it for a task that is gone. */
#define UNKNOWN_PROCESS UINT32_MAX

/* Every tracepoint's data starts like this, after its size. */
struct tracepoint_data {
    uint32_t size;
    uint16_t type;
    uint8_t flags, preempt_count;
    uint32_t thread;
};

struct compact_sample {
    struct perf_event_header header;
    uint64_t time;
    struct tracepoint_data data;
};

struct expanded_sample {
    struct sample_start start;
    uint32_t cpu, reserved;
    uint64_t period;
    struct tracepoint_data data;
};

/* In each set, the one that was used last comes first. */
static struct thread_owner {
    uint32_t process, thread;
} tasks[SETS][SLOTS_A_SET];

static const struct counters *all_counters;
static uint16_t first_counters[CPUS_MAX];

/* Puts the thread's slot first in its set. A new one has the process 0. */
static struct thread_owner *find_task(uint32_t thread)
{
    struct thread_owner *set = tasks[thread % SETS];
    unsigned slot = 0;

    while (slot < SLOTS_A_SET - 1 && set[slot].thread != thread)
        slot++;

    uint32_t process = set[slot].thread == thread ? set[slot].process : 0;

    for (; slot; slot--)
        set[slot] = set[slot - 1];
    *set = (struct thread_owner){process, thread};
    return set;
}

void compact_note_task(uint32_t process, uint32_t thread)
{
    if (process != UNKNOWN_PROCESS)
        find_task(thread)->process = process;
}

void compact_prepare(const struct counters *counters)
{
    struct reader processes = {0}, threads = {0};

    all_counters = counters;
    for (unsigned i = counters->count; i--;)
        first_counters[counters->items[i].cpu] = (uint16_t)i;
    /* A thread may be gone by the time that its first record is read. */
    reader_open(&processes, "/proc");
    for (int process; (process = reader_task(&processes));) {
        reader_open(&threads, "/proc/%d/task", process);
        for (int thread; (thread = reader_task(&threads));)
            compact_note_task((uint32_t)process, (uint32_t)thread);
    }
}

static uint32_t process_of(uint32_t thread)
{
    struct thread_owner *task = find_task(thread);

    if (thread && !task->process)
        task->process = (uint32_t)targets_process_of((int)thread) ?: UNKNOWN_PROCESS;
    return task->process;
}

/* A CPU's counters lie together, and no two of those that share a ring have the same tracepoint. */
static uint64_t find_id(const struct ring *ring, unsigned tracepoint)
{
    for (unsigned i = first_counters[ring->cpu]; i < all_counters->count; i++) {
        const struct counter *counter = &all_counters->items[i];
        const struct evsel *event = &all_counters->events->items[counter->event];

        if (event->ring == ring->kind && event->attr.config == tracepoint)
            return counter->id;
    }
    return 0;
}

const struct perf_event_header *compact_expand(const struct ring *ring,
                                               const struct perf_event_header *record)
{
    enum { DATA_AT = offsetof(struct compact_sample, data) };
    uint8_t *bytes = ring_copy(record);
    struct expanded_sample *sample = (void *)bytes;
    struct perf_event_header *header = &sample->start.header;

    memmove(&sample->data, bytes + DATA_AT, header->size - DATA_AT);
    header->size += offsetof(struct expanded_sample, data) - DATA_AT;
    sample->start.ip = KERNEL_TIME_ADDRESS;
    sample->start.process = process_of(sample->data.thread);
    sample->start.thread = sample->data.thread;
    sample->start.time = ring->time;
    sample->start.id = find_id(ring, sample->data.type);
    sample->cpu = (uint32_t)ring->cpu;
    sample->reserved = 0;
    sample->period = 1;
    return header;
}
