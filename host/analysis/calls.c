#include "host/analysis/calls.h"

#include "host/analysis/interval.h"
#include "host/base/memory.h"
#include "host/perfdata/tracepoint.h"

static const struct event_traits call_traits = {
    .unit = UNIT_NANOSECONDS, .measured = true, .lasts = true, .repeats = true};

/* How many calls of the same function it lies within. Their durations include its own. */
static const struct event_field call_fields[] = {{"depth", false}};

struct open_call {
    struct interval interval;
    uint64_t sp;
};

/* One thread's calls of one function, outermost first. */
struct open_calls {
    VEC(struct open_call) list;
    uint64_t losses_seen, birth;
};

struct probe {
    const struct event *entry, *exit, *calls;
    struct table by_thread; /* Of struct open_calls. */
};

struct calls {
    const struct recording *recording;
    const struct analysis_services *services;
    struct tracepoints *formats;
    struct table by_event; /* Each probe under the indexes of both its events. */
    VEC(struct probe *) probes;
    uint64_t losses;
};

static bool is_probe(const struct event *event)
{
    return event->attr.type == PERF_TYPE_TRACEPOINT && strncmp(event->name, "probe", 5) == 0 &&
           strchr(event->name, ':');
}

static bool has_name(const void *event, const void *name)
{
    return strcmp(((const struct event *)event)->name, name) == 0;
}

static void add_probe(struct calls *calls, struct recording *recording, const struct event *entry,
                      const struct event *exit)
{
    struct probe *probe = memory_alloc(1, sizeof *probe);
    const char *name = arena_printf(&recording->arena, "calls%s", strchr(entry->name, ':'));
    struct event *event = recording_derive_event(recording, entry, name, call_traits);

    event->fields = call_fields;
    event->field_count = COUNT_OF(call_fields);
    *probe = (struct probe){entry, exit, .calls = event};
    vec_push(&calls->probes, probe);
    table_put(&calls->by_event, entry->index, probe);
    table_put(&calls->by_event, exit->index, probe);
}

static void find_probes(struct calls *calls, struct recording *recording)
{
    size_t recorded = recording->events.count;
    struct table unpaired = {0}; /* By name, which functions of two files may share. */
    struct buffer name = {0};

    vec_each(event, &recording->events)
        if (is_probe(*event))
            table_add(&unpaired, hash_bytes((*event)->name, strlen((*event)->name)), *event);
    for (size_t i = 0; i < recorded; i++) {
        const struct event *entry = recording->events.items[i];

        if (!is_probe(entry))
            continue;
        name.count = 0;
        buffer_printf(&name, "%s__return", entry->name);

        uint64_t key = hash_bytes(name.items, name.count);
        /* Our agent puts the two side by side. */
        const struct event *next = i + 1 < recorded ? recording->events.items[i + 1] : entry;
        const struct event *exit =
            has_name(next, name.items) ? next : table_find(&unpaired, key, has_name, name.items);

        if (exit && table_remove(&unpaired, key, exit))
            add_probe(calls, recording, entry, exit);
    }
    table_deinit(&unpaired);
    vec_deinit(&name);
}

static void *calls_create(struct recording *recording, const struct analysis_services *services)
{
    struct calls found = {.recording = recording, .services = services};

    find_probes(&found, recording);
    if (!found.probes.count)
        return NULL;

    struct calls *calls = memory_alloc(1, sizeof *calls);

    *calls = found;
    calls->formats = tracepoints_create(recording, NULL, NULL);
    return calls;
}

static void free_open_calls(struct open_calls *open)
{
    if (open)
        vec_deinit(&open->list);
    free(open);
}

static void calls_destroy(void *state)
{
    struct calls *calls = state;

    vec_each(probe, &calls->probes) {
        table_each(slot, &(*probe)->by_thread)
            free_open_calls(slot->value);
        table_deinit(&(*probe)->by_thread);
        free(*probe);
    }
    vec_deinit(&calls->probes);
    table_deinit(&calls->by_event);
    tracepoints_destroy(calls->formats);
    free(calls);
}

/* As it was at the function's entry; 0 if the probe doesn't record it. */
static uint64_t stack_pointer_of(const struct calls *calls, const struct record *sample,
                                 bool has_returned)
{
    struct tracepoint_field field = tracepoints_find_field(calls->formats, sample->event, "sp");
    uint64_t sp = tracepoint_number(calls->recording, sample, field);

    return sp && has_returned && calls->recording->cpu->call_pushes_return ? sp - field.size : sp;
}

/* Calls further in have ended unseen: by longjmp(), or past the kernel's limit of 64 return probes
 * in a thread. */
static void take_return(const struct calls *calls, const struct probe *probe,
                        struct open_calls *open, const struct resolved_sample *sample)
{
    uint64_t sp = stack_pointer_of(calls, sample->record, true);
    const struct open_call *call = NULL;

    while (open->list.count && vec_last(&open->list)->sp <= sp && (!call || call->sp != sp))
        call = &open->list.items[--open->list.count];
    if (call)
        interval_emit(&call->interval, calls->services, probe->calls, sample->time,
                      &(uint64_t){open->list.count});
}

static void calls_take_sample(void *state, const struct resolved_sample *sample,
                              const struct thread *thread)
{
    struct calls *calls = state;
    struct probe *probe = table_get(&calls->by_event, sample->event->index);

    if (!probe || !sample->stack || sample->event != sample->record->event)
        return;

    uint64_t key = interval_thread_key(sample->record);
    struct open_calls *open = table_get(&probe->by_thread, key);

    if (!open)
        table_add(&probe->by_thread, key, open = memory_alloc(1, sizeof *open));
    /* A return and the next entry may be among what was lost, or left out by a period. */
    if (open->losses_seen != calls->losses || open->birth != thread->birth || sample->period > 1)
        open->list.count = 0;
    open->losses_seen = calls->losses;
    open->birth = thread->birth;
    if (sample->event == probe->entry)
        vec_push(&open->list, (struct open_call){interval_begin(sample),
                                                 stack_pointer_of(calls, sample->record, false)});
    else
        take_return(calls, probe, open, sample);
    if (!open->list.count)
        free_open_calls(table_remove(&probe->by_thread, key, NULL));
}

static void calls_take_record(void *state, const struct record *record)
{
    struct calls *calls = state;

    calls->losses += record->type == PERF_RECORD_LOST;
}

/* A call that hasn't returned has no duration. */
static void calls_flush(void *state)
{
    (void)state;
}

static void calls_move(void *state, struct stack_store *store)
{
    struct calls *calls = state;

    vec_each(probe, &calls->probes)
        table_each(slot, &(*probe)->by_thread)
            vec_each(call, &((struct open_calls *)slot->value)->list)
                stack_store_move(store, &call->interval.task, &call->interval.stack);
}

const struct analysis_type calls_analysis = {
    .create = calls_create,
    .destroy = calls_destroy,
    .take_sample = calls_take_sample,
    .take_record = calls_take_record,
    .flush = calls_flush,
    .move = calls_move,
};
