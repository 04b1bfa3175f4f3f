#include "target/sources/perf/sched/interrupts.h"

#include <string.h>

#include "shared/sched_events.h"
#include "shared/sparse.h"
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

static SPARSE struct open_interrupt {
    union {
        struct sample_start sample; /* Its time is 0 while none is open. */
        uint8_t bytes[ENTRY_SIZE_MAX];
    } entry;
    uint64_t last_exit;
    uint32_t burst; /* The time of those before it that isn't sent. */
    unsigned event;
    bool is_partly_sent; /* Then its last part is sent too, however short. */
} by_cpu[CPUS_MAX][LEVELS];

/* Counts the time of an open interrupt up to `time`. It stays open. */
static void count_until(struct open_interrupt *levels, enum level level, uint64_t time,
                        bool is_exit)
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
    if (length >> sender_thinning_level() >= WORTH_SENDING || (is_exit && open->is_partly_sent)) {
        sender_sample(&entry->header, open->event, length, false);
        open->is_partly_sent = true;
    } else {
        open->burst = (uint32_t)length;
    }
}

void interrupts_note_clock(unsigned cpu, uint64_t time)
{
    count_until(by_cpu[cpu], HARD, time, false);
}

/* Once a switch is due, the exit may have been left out, and a wake-up long after may come from an
 * interrupt between CPUs, which has no entry. */
void interrupts_note_wakeup(unsigned cpu, uint64_t time, unsigned flags)
{
    struct sample_start *entry = &by_cpu[cpu][HARD].entry.sample;

    if (!(flags & TRACEPOINT_IN_HARDIRQ))
        entry->time = 0;
    else if (!(flags & TRACEPOINT_SWITCH_IS_DUE) || time - entry->time < WORTH_SENDING)
        count_until(by_cpu[cpu], HARD, time, false);
}

void interrupts_take_sample(unsigned cpu, const struct sample_start *sample, unsigned event,
                            enum sched_role role)
{
    enum level level = role >= SCHED_SOFTIRQ_ENTRY ? SOFT : HARD;
    struct open_interrupt *open = &by_cpu[cpu][level];
    bool is_exit = role == SCHED_HARDIRQ_EXIT || role == SCHED_SOFTIRQ_EXIT;

    if (is_exit)
        count_until(by_cpu[cpu], level, sample->time, true);
    /* No softirq begins or ends within a hard interrupt, whose exit must have been left out. */
    by_cpu[cpu][HARD].entry.sample.time = open->entry.sample.time = 0;
    if (!is_exit && sample->header.size <= sizeof open->entry) {
        memcpy(&open->entry, sample, sample->header.size);
        open->event = event;
        open->is_partly_sent = false;
    }
}

void interrupts_forget(unsigned cpu)
{
    for (struct open_interrupt *open = by_cpu[cpu]; open < by_cpu[cpu] + LEVELS; open++)
        open->entry.sample.time = open->burst = 0;
}
