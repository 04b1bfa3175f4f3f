/* The scheduler's tracepoints that change no thread's state, and that only perf's tables use. */
#pragma once

#include "host/perfdata/tracepoint.h"

enum sched_note_kind { SCHED_NOTE_NONE, SCHED_NOTE_RUNTIME, SCHED_NOTE_MIGRATION };

struct sched_note {
    enum sched_note_kind kind;
    int32_t tid;
    uint64_t runtime; /* Since the thread's last such note. */
    int from_cpu, to_cpu;
};

/* The tracepoint "sched:NAME" of a recording, or NULL. */
const struct event *sched_find_tracepoint(const struct recording *recording, const char *name);
/* Its kind is SCHED_NOTE_NONE for any other record. */
struct sched_note sched_note_read(struct tracepoints *formats, const struct recording *recording,
                                  const struct record *record);
