#include "target/sources/perf/sched/sched.h"

#include <unistd.h>

#include "shared/sched_events.h"
#include "target/events/tracepoint.h"
#include "target/link/encoder.h"
#include "target/link/sender.h"
#include "target/metadata/metadata.h"
#include "target/sources/perf/losses.h"
#include "target/sources/perf/sched/compact.h"
#include "target/sources/perf/sched/interrupts.h"
#include "target/sources/perf/sched/trigger.h"
#include "target/sources/session.h"

/* With several events on all CPUs, this ends every record but a sample. */
struct sched_trailer {
    uint32_t process, thread;
    uint64_t time, id;
    int32_t cpu, reserved;
};

/* A LOST record. Its id of 0 tells the desk that it is the scheduler's records that are missing. */
struct sched_gap_record {
    struct perf_event_header header;
    uint64_t id, count;
    struct sched_trailer trailer;
};

static uint32_t own_process;
static struct raw_field woken_thread; /* In a wake-up. */
static const struct ring *switch_rings[CPUS_MAX];
static uint64_t latest_time;
static bool has_dropped; /* And the desk doesn't know yet. */

void sched_prepare(const struct counters *counters)
{
    compact_prepare(counters);
    own_process = (uint32_t)getpid();
    for (unsigned i = 0; i < session.events.count; i++)
        if (session.events.items[i].sched == SCHED_WAKEUP)
            woken_thread = tracepoint_find_field(session.events.items[i].tracepoint, "pid_t pid");
}

const struct perf_event_header *sched_expand(const struct ring *ring,
                                             const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_SAMPLE ? compact_expand(ring, record) : record;
}

static void mark_gap(int cpu, uint64_t count)
{
    const struct sched_gap_record record = {
        {PERF_RECORD_LOST, 0, sizeof record}, 0, count, {.time = latest_time, .cpu = cpu}};

    has_dropped = !sender_record(&record.header, NOT_A_SAMPLE);
}

static bool send(const struct perf_event_header *record, unsigned time_at)
{
    if (has_dropped && sender_takes_samples())
        mark_gap(-1, 0);

    bool is_sent = sender_repeat(record, time_at);

    has_dropped |= !is_sent;
    return is_sent;
}

static const struct sample_layout *split(const struct sample_start *sample, unsigned event,
                                         struct sample_parts *parts)
{
    const struct sample_layout *layout = &encoder.packer.codec.layouts[event];

    return sample_split(layout, (const uint8_t *)sample, sample->header.size, NATIVE_BIG_ENDIAN,
                        parts)
               ? layout
               : NULL;
}

static void note_wakeup(unsigned cpu, const struct sample_start *sample, unsigned event)
{
    struct sample_parts parts;

    if (!split(sample, event, &parts))
        return;
    interrupts_note_wakeup(cpu, sample->time, parts.raw.bytes[TRACEPOINT_FLAGS_OFFSET]);
    if (session.settings.late_ns)
        trigger_note_release(bytes_u32(parts.raw.bytes + woken_thread.offset, NATIVE_BIG_ENDIAN),
                             sample->time);
}

static void show_wait_to_trigger(const struct sample_start *sample, unsigned event)
{
    struct sample_parts parts;
    const struct sample_layout *layout = split(sample, event, &parts);

    if (layout && (parts.abi || !(layout->sample_type & PERF_SAMPLE_STACK_USER))) {
        /* All waits are in the C library, but their callers leave different stack pointers. */
        uint64_t sp = sample_register(layout, &parts, layout->sp_register, NATIVE_BIG_ENDIAN);
        uint64_t pc =
            sample_register(layout, &parts, encoder.code.filter.cpu.pc_register, NATIVE_BIG_ENDIAN);

        trigger_note_wait(sample->thread, sample->time, (uint32_t)(sp ^ pc << 12));
    }
}

bool sched_take_sample(const struct ring *ring, const struct sample_start *sample, unsigned index)
{
    const struct evsel *event = &session.events.items[index];
    enum sched_role role = event->sched;

    latest_time = sample->time;
    if (ring->kind == RING_SWITCHES)
        switch_rings[ring->cpu] = ring;
    else
        compact_note_task(sample->process, sample->thread);
    /* After a loss, an interrupt that seems to go on may have ended long ago. */
    if (event_is_clock(event) && switch_rings[ring->cpu] &&
        !ring_is_at_gap(switch_rings[ring->cpu]))
        interrupts_note_clock((unsigned)ring->cpu, sample->time);
    if (role == SCHED_NONE)
        return false;
    /* Where we or the idle task wait is of no interest. */
    if (role == SCHED_WAIT && (sample->process == own_process || !sample->thread))
        return true;
    if (session.settings.late_ns && role == SCHED_WAIT)
        show_wait_to_trigger(sample, index);
    if (role == SCHED_WAKEUP)
        note_wakeup((unsigned)ring->cpu, sample, index);
    if (role == SCHED_SWITCH)
        interrupts_forget((unsigned)ring->cpu);
    if (role >= SCHED_HARDIRQ_ENTRY)
        interrupts_take_sample((unsigned)ring->cpu, sample, index, role);
    else if (role != SCHED_WAIT && send(&sample->header, offsetof(struct sample_start, time)))
        metadata_note_sample(&sample->header, &event->attr, sample->time);
    return role != SCHED_WAIT;
}

bool sched_take_record(const struct ring *ring, const struct perf_event_header *record)
{
    const struct sched_trailer *trailer =
        (const struct sched_trailer *)((const uint8_t *)record + record->size) - 1;
    const struct task_record *task = (const void *)record;

    latest_time = ring->time;
    if (record->type == PERF_RECORD_FORK)
        compact_note_task(task->process, task->thread);
    if (record->type == PERF_RECORD_EXIT && session.settings.late_ns)
        trigger_note_exit(task->thread);
    if (ring->kind != RING_SWITCHES)
        return false;
    if (record->type == PERF_RECORD_LOST) {
        uint64_t count = ((const struct sched_gap_record *)record)->count;

        losses_count(count);
        interrupts_forget((unsigned)ring->cpu);
        mark_gap(has_dropped ? -1 : ring->cpu, count);
    } else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        if (session.settings.late_ns && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
            trigger_note_release(trailer->thread, ring->time);
        send(record, (unsigned)((const uint8_t *)&trailer->time - (const uint8_t *)record));
    }
    return true;
}

void sched_after_drain(void)
{
    if (session.settings.late_ns)
        trigger_check(latest_time);
}
