#include "host/perfdata/sched_notes.h"

static bool is_tracepoint(const struct event *event, const char *name)
{
    static const char system[] = "sched:";

    return event->attr.type == PERF_TYPE_TRACEPOINT &&
           strncmp(event->name, system, strlen(system)) == 0 &&
           strcmp(event->name + strlen(system), name) == 0;
}

const struct event *sched_find_tracepoint(const struct recording *recording, const char *name)
{
    vec_each(event, &recording->events)
        if (is_tracepoint(*event, name))
            return *event;
    return NULL;
}

static uint64_t number(struct tracepoints *formats, const struct recording *recording,
                       const struct record *sample, const char *field)
{
    return tracepoint_number(recording, sample,
                             tracepoints_find_field(formats, sample->event, field));
}

struct sched_note sched_note_read(struct tracepoints *formats, const struct recording *recording,
                                  const struct record *record)
{
    struct sched_note note = {0};

    if (record->type != PERF_RECORD_SAMPLE || !record->event)
        return note;
    if (is_tracepoint(record->event, "sched_stat_runtime")) {
        note.kind = SCHED_NOTE_RUNTIME;
        note.runtime = number(formats, recording, record, "runtime");
    } else if (is_tracepoint(record->event, "sched_migrate_task")) {
        note.kind = SCHED_NOTE_MIGRATION;
        note.from_cpu = (int)number(formats, recording, record, "orig_cpu");
        note.to_cpu = (int)number(formats, recording, record, "dest_cpu");
    }
    if (note.kind)
        note.tid = (int32_t)number(formats, recording, record, "pid");
    return note;
}
