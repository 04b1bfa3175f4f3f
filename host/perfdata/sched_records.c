#include "host/perfdata/sched_records.h"

#include <stdio.h>

#include "host/base/memory.h"
#include "host/base/release.h"
#include "host/base/text.h"
#include "host/perfdata/tracepoint.h"
#include "shared/sched_events.h"

enum role { OTHER, SWITCH, WAKING, WAKEUP, WAKEUP_NEW, WAIT, HARDIRQ, SOFTIRQ, TIMER_IRQ };

static const char *const role_names[] = {
    [SWITCH] = "sched:sched_switch", [WAKING] = "sched:sched_waking",
    [WAKEUP] = "sched:sched_wakeup", [WAKEUP_NEW] = "sched:sched_wakeup_new",
    [WAIT] = SCHED_WAIT_NAME,        [HARDIRQ] = SCHED_HARDIRQ_NAME,
    [SOFTIRQ] = SCHED_SOFTIRQ_NAME,  [TIMER_IRQ] = SCHED_TIMER_IRQ_NAME,
};

/* The kernel has kept these numbers since 2.6.33, since programs read /proc/softirqs by position.
 */
static const char *const softirq_names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                            "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};

enum {
    COMM_SIZE = 16,
    /* In a switch's prev_state. The bits above these say that it was preempted. */
    STATE_BITS = 0xff,
};

/* In the tracepoints, a task's name lies just before its tid. */
struct task_fields {
    struct tracepoint_field tid, priority;
};

struct layout {
    enum role role;
    struct task_fields prev, next;
    struct tracepoint_field state, target_cpu, number, name;
};

struct sched_reader {
    const struct recording *recording;
    struct tracepoints *tracepoints;
    struct sched_contents contents;
    VEC(struct layout) layouts; /* By event. */
    size_t formats_seen;
    const char *state_letters;
    struct buffer text;
};

static enum role role_of(const struct event *event)
{
    for (enum role role = SWITCH; role < COUNT_OF(role_names); role++)
        if (strcmp(event->name, role_names[role]) == 0 &&
            (role == WAIT || event->attr.type == PERF_TYPE_TRACEPOINT))
            return role;
    return OTHER;
}

bool sched_event_times_interrupts(const struct event *event)
{
    return role_of(event) >= HARDIRQ;
}

struct sched_contents sched_contents_of(const struct recording *recording)
{
    struct sched_contents contents = {0};

    vec_each(event, &recording->events) {
        enum role role = role_of(*event);

        if (role == SWITCH || (!contents.switches && (*event)->attr.context_switch))
            contents.switches = *event;
        if (role == WAIT)
            contents.waits = *event;
        contents.has_priorities |= role == SWITCH;
        contents.has_wakeups |= role == WAKING || role == WAKEUP;
        contents.has_interrupts |= role == HARDIRQ;
    }
    return contents;
}

struct sched_reader *sched_reader_create(const struct recording *recording)
{
    struct sched_reader *reader = memory_alloc(1, sizeof *reader);

    reader->recording = recording;
    reader->tracepoints = tracepoints_create(recording, NULL, NULL);
    reader->contents = sched_contents_of(recording);
    /* A letter for each bit. Linux 4.14 began to report the states of /proc. */
    reader->state_letters =
        release_is_before(recording->os_release, 4, 14) ? "SDTtZXXK" : "SDTtXZPI";
    return reader;
}

void sched_reader_destroy(struct sched_reader *reader)
{
    tracepoints_destroy(reader->tracepoints);
    vec_deinit(&reader->layouts);
    vec_deinit(&reader->text);
    free(reader);
}

static struct layout find_layout(struct tracepoints *formats, const struct event *event)
{
    struct layout layout = {.role = role_of(event)};

    if (layout.role == SWITCH) {
        layout.prev.tid = tracepoints_find_field(formats, event, "prev_pid");
        layout.prev.priority = tracepoints_find_field(formats, event, "prev_prio");
        layout.state = tracepoints_find_field(formats, event, "prev_state");
        layout.next.tid = tracepoints_find_field(formats, event, "next_pid");
        layout.next.priority = tracepoints_find_field(formats, event, "next_prio");
    } else if (layout.role >= WAKING && layout.role <= WAKEUP_NEW) {
        layout.next.tid = tracepoints_find_field(formats, event, "pid");
        layout.next.priority = tracepoints_find_field(formats, event, "prio");
        layout.target_cpu = tracepoints_find_field(formats, event, "target_cpu");
    } else if (layout.role == HARDIRQ || layout.role == SOFTIRQ) {
        layout.number =
            tracepoints_find_field(formats, event, layout.role == HARDIRQ ? "irq" : "vec");
        layout.name = tracepoints_find_field(formats, event, "name");
    }
    return layout;
}

/* A live recording gains its formats after its events. */
static const struct layout *layout_of(struct sched_reader *reader, const struct event *event)
{
    const struct recording *recording = reader->recording;

    if (reader->formats_seen != recording->tracepoint_formats.count)
        reader->layouts.count = 0;
    reader->formats_seen = recording->tracepoint_formats.count;
    while (reader->layouts.count <= event->index) {
        struct layout layout =
            find_layout(reader->tracepoints, recording->events.items[reader->layouts.count]);

        vec_push(&reader->layouts, layout);
    }
    return &reader->layouts.items[event->index];
}

/* Valid until the next call. */
static const char *read_text(struct sched_reader *reader, const struct record *sample,
                             size_t offset, size_t size)
{
    reader->text.count = 0;
    if (offset < sample->sample.raw_size && size <= sample->sample.raw_size - offset)
        text_add_clean(&reader->text, sample->sample.raw + offset, size);
    return buffer_text(&reader->text);
}

static bool read_task(struct sched_reader *reader, const struct record *sample,
                      struct task_fields fields, struct sched_task *task)
{
    int priority = (int)tracepoint_number(reader->recording, sample, fields.priority);
    bool is_plausible = priority >= -1 && priority < SCHED_UNKNOWN_PRIORITY;

    task->tid = (int32_t)tracepoint_number(reader->recording, sample, fields.tid);
    if (tracepoint_has(sample, fields.priority) && is_plausible)
        task->priority = priority;
    strncat(task->comm, read_text(reader, sample, (size_t)fields.tid.offset - COMM_SIZE, COMM_SIZE),
            sizeof task->comm - 1);
    return tracepoint_has(sample, fields.tid);
}

static bool read_switch(struct sched_reader *reader, const struct layout *layout,
                        const struct record *sample, struct sched_record *out)
{
    uint64_t flags = tracepoint_number(reader->recording, sample, layout->state);
    unsigned state = flags & STATE_BITS;

    out->kind = SCHED_RECORD_SWITCH;
    out->preempted_in_kernel = flags && !state;
    out->prev_state = state ? reader->state_letters[__builtin_ctz(state)] : (char)'R';
    return read_task(reader, sample, layout->prev, &out->prev) &&
           read_task(reader, sample, layout->next, &out->next);
}

static bool read_wakeup(struct sched_reader *reader, const struct layout *layout,
                        const struct record *sample, struct sched_record *out)
{
    const struct recording *recording = reader->recording;
    const struct tracepoint_field flags = {TRACEPOINT_FLAGS_OFFSET, 1};

    out->kind = layout->role == WAKING   ? SCHED_RECORD_WAKING
                : layout->role == WAKEUP ? SCHED_RECORD_WAKEUP
                                         : SCHED_RECORD_WAKEUP_NEW;
    if (tracepoint_has(sample, layout->target_cpu))
        out->target_cpu = (int)tracepoint_number(recording, sample, layout->target_cpu);
    out->in_interrupt = tracepoint_number(recording, sample, flags) &
                        (TRACEPOINT_IN_HARDIRQ | TRACEPOINT_IN_SOFTIRQ);
    return read_task(reader, sample, layout->next, &out->next);
}

static bool read_interrupt(struct sched_reader *reader, const struct layout *layout,
                           const struct record *sample, struct sched_record *out)
{
    unsigned number = (unsigned)tracepoint_number(reader->recording, sample, layout->number);
    /* A text of any length is stored as its length and its offset, in 16 bits each. */
    uint64_t place = tracepoint_number(reader->recording, sample, layout->name);

    out->kind = SCHED_RECORD_INTERRUPT;
    if (layout->role == HARDIRQ)
        snprintf(out->interrupt, sizeof out->interrupt, "IRQ %u (%.40s)", number,
                 read_text(reader, sample, place & UINT16_MAX, place >> 16));
    else if (layout->role == TIMER_IRQ)
        snprintf(out->interrupt, sizeof out->interrupt, "the local timer");
    else if (number < COUNT_OF(softirq_names))
        snprintf(out->interrupt, sizeof out->interrupt, "softirq %s", softirq_names[number]);
    else
        snprintf(out->interrupt, sizeof out->interrupt, "softirq %u", number);
    /* A long name may have been cut inside a character. */
    text_clean(out->interrupt);
    return sample->sample.raw_size;
}

/* For a whole CPU, the record of the thread that leaves names the next. A thread's own records know
 * nothing of the other. */
static bool read_switch_record(const struct record *record, struct sched_record *out)
{
    bool is_whole_cpu = record->type == PERF_RECORD_SWITCH_CPU_WIDE;

    out->kind = SCHED_RECORD_SWITCH;
    out->prev_state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? 'R' : 'S';
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        out->next.tid = record->tid;
        return !is_whole_cpu && !record->account.is_given;
    }
    out->prev.tid = record->tid;
    if (is_whole_cpu)
        out->next.tid = record->other.tid;
    return true;
}

bool sched_read(struct sched_reader *reader, const struct record *record, struct sched_record *out)
{
    *out = (struct sched_record){
        .prev = {.tid = SCHED_UNKNOWN_TID, .priority = SCHED_UNKNOWN_PRIORITY},
        .next = {.tid = SCHED_UNKNOWN_TID, .priority = SCHED_UNKNOWN_PRIORITY},
        .target_cpu = NO_CPU,
    };
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        return !reader->contents.has_priorities && read_switch_record(record, out);
    if (record->type == PERF_RECORD_LOST) {
        /* Under --sched, samples with stacks have a ring of their own, whose losses have an id. */
        out->kind = SCHED_RECORD_GAP;
        return !reader->contents.waits || !record->id;
    }
    if (record->type != PERF_RECORD_SAMPLE || !record->event)
        return false;

    const struct layout *layout = layout_of(reader, record->event);

    switch (layout->role) {
    case SWITCH:
        return read_switch(reader, layout, record, out);
    case WAKING:
    case WAKEUP:
    case WAKEUP_NEW:
        return read_wakeup(reader, layout, record, out);
    case WAIT:
        out->kind = SCHED_RECORD_WAIT_STACK;
        return true;
    case HARDIRQ:
    case SOFTIRQ:
    case TIMER_IRQ:
        return read_interrupt(reader, layout, record, out);
    default:
        return false;
    }
}
