#include "target/sources/perf/sched/interrupts.h"

#include <string.h>

#include "target/link/sender.h"

enum {
    /* In nanoseconds. A burst is sent once it has taken the first, and ends at a pause of the
     * second.
     */
    WORTH_SENDING = 100000,
    BURST_PAUSE = 200000,
    ENTRY_SIZE_MAX = 192,
};

enum level { HARD, SOFT, LEVELS };

static struct open_interrupt {
    union {
        struct sample_start sample; /* Its time is 0 while none is open. */
        uint8_t bytes[ENTRY_SIZE_MAX];
    } entry;
    uint64_t last_exit;
    uint32_t burst; /* The time of those before it that isn't sent. */
    unsigned event;
} by_cpu[CPUS_MAX][LEVELS];

static void take_exit(struct open_interrupt *levels, enum level level, uint64_t time)
{
    struct open_interrupt *open = &levels[level];
    struct sample_start *entry = &open->entry.sample, *outer = &levels[SOFT].entry.sample;
    uint64_t length = time - entry->time;

    if (!entry->time || time < entry->time)
        return;
    /* A softirq doesn't pay for the hard ones within it. */
    if (level == HARD && outer->time)
        outer->time += length;
    if (entry->time - open->last_exit < BURST_PAUSE)
        length += open->burst;
    open->last_exit = entry->time = time;
    open->burst = 0;
    if (length >> sender_thinning_level() >= WORTH_SENDING)
        sender_sample(&entry->header, open->event, length, false);
    else
        open->burst = (uint32_t)length;
    entry->time = 0;
}

void interrupts_take_sample(unsigned cpu, const struct sample_start *sample, unsigned event,
                            enum sched_role role)
{
    enum level level = role >= SCHED_SOFTIRQ_ENTRY ? SOFT : HARD;
    struct open_interrupt *open = &by_cpu[cpu][level];

    if (role == SCHED_HARDIRQ_EXIT || role == SCHED_SOFTIRQ_EXIT) {
        take_exit(by_cpu[cpu], level, sample->time);
    } else if (sample->header.size <= sizeof open->entry) {
        memcpy(&open->entry, sample, sample->header.size);
        open->event = event;
    }
}

void interrupts_forget(unsigned cpu)
{
    for (struct open_interrupt *open = by_cpu[cpu]; open < by_cpu[cpu] + LEVELS; open++)
        open->entry.sample.time = open->burst = 0;
}
