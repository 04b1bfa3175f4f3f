#include "host/analysis/calls.h"

#include "host/analysis/interval.h"
#include "host/base/memory.h"
#include "host/perfdata/tracepoint.h"
#include "shared/probe_spec.h"

static const struct event_traits call_traits = {
    .unit = UNIT_NANOSECONDS, .measured = true, .lasts = true, .repeats = true};

/* How many calls of the same function it lies within, whose durations include its own; and whether
 * it ended by jumping to another function. */
static const struct event_field call_fields[] = {{"depth", false}, {"tail_call", false}};

struct open_call {
    struct interval interval;
    uint64_t sp, depth;
    bool is_cut;
};

/* One thread's calls of one function. */
struct open_calls {
    VEC(struct open_call) list; /* Outermost first. */
    /* By their stack pointers: calls that are counted as gaps, and whose exits may yet come. One
     * that seems abandoned may only be on another stack, as that of a fiber is. */
    struct table set_aside;
    uint64_t losses_seen, birth;
};

struct probe {
    const struct event *calls;
    struct table by_thread; /* Of struct open_calls. */
    struct call_gaps gaps;
};

/* One of a probe's recorded events. */
struct probe_event {
    struct probe *probe;
    enum probe_point_kind kind;
    struct tracepoint_field sp; /* Its size is 0 until a sample has shown it. */
    uint64_t to_entry_sp;       /* What to add to it. */
};

struct calls {
    const struct recording *recording;
    const struct analysis_services *services;
    struct tracepoints *formats;
    struct arena arena;
    struct table by_event; /* Of struct probe_event, by the event's index. */
    VEC(struct probe *) probes;
    uint64_t losses, last_time;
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

static void add_event(struct calls *calls, struct probe *probe, const struct event *event,
                      enum probe_point_kind kind)
{
    const struct probe_event added = {.probe = probe, .kind = kind};

    table_put(&calls->by_event, event->index, arena_copy(&calls->arena, &added, sizeof added));
}

static struct probe *add_probe(struct calls *calls, struct recording *recording,
                               const struct event *entry)
{
    struct probe *probe = arena_new(&calls->arena, struct probe);
    const char *name = arena_printf(&recording->arena, "calls%s", strchr(entry->name, ':'));
    struct event *event = recording_derive_event(recording, entry, name, call_traits);

    event->fields = call_fields;
    event->field_count = COUNT_OF(call_fields);
    *probe = (struct probe){.calls = event, .gaps.event = name};
    if (calls->probes.count)
        (*vec_last(&calls->probes))->gaps.next = &probe->gaps;
    vec_push(&calls->probes, probe);
    add_event(calls, probe, entry, PROBE_ENTRY);
    return probe;
}

static bool is_exit_of(const struct event *event, const struct event *entry, const char *suffix)
{
    size_t length = strlen(entry->name);

    return strncmp(event->name, entry->name, length) == 0 &&
           strncmp(event->name + length, suffix, strlen(suffix)) == 0;
}

/* Our agent puts a function's exits right after its entry. Returns how many there are. */
static size_t add_with_exits(struct calls *calls, struct recording *recording, size_t first,
                             size_t end)
{
    const struct event *entry = recording->events.items[first];
    struct probe *probe = NULL;
    size_t i = first + 1;

    for (; i < end; i++) {
        const struct event *exit = recording->events.items[i];
        bool is_tail_call = is_exit_of(exit, entry, PROBE_TAIL_CALL_SUFFIX);

        if (!is_tail_call && !is_exit_of(exit, entry, PROBE_RETURN_SUFFIX))
            break;
        if (!probe)
            probe = add_probe(calls, recording, entry);
        add_event(calls, probe, exit, is_tail_call ? PROBE_TAIL_CALL : PROBE_RETURN);
    }
    return i - first - 1;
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

        if (!is_probe(entry) || table_get(&calls->by_event, entry->index) ||
            add_with_exits(calls, recording, i, recorded))
            continue;
        name.count = 0;
        buffer_printf(&name, "%s__return", entry->name);

        uint64_t key = hash_bytes(name.items, name.count);
        const struct event *next = i + 1 < recorded ? recording->events.items[i + 1] : entry;
        const struct event *exit =
            has_name(next, name.items) ? next : table_find(&unpaired, key, has_name, name.items);

        if (exit && table_remove(&unpaired, key, exit)) {
            struct probe *probe = add_probe(calls, recording, entry);

            probe->gaps.by_return_probe = true;
            add_event(calls, probe, exit, PROBE_RETURN);
        }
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
    services->provenance->calls = &calls->probes.items[0]->gaps;
    return calls;
}

static void free_open_calls(struct open_calls *open)
{
    table_each(slot, &open->set_aside)
        free(slot->value);
    table_deinit(&open->set_aside);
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
    }
    vec_deinit(&calls->probes);
    table_deinit(&calls->by_event);
    arena_deinit(&calls->arena);
    tracepoints_destroy(calls->formats);
    free(calls);
}

static void find_stack_pointer(const struct calls *calls, struct probe_event *of,
                               const struct event *event)
{
    struct buffer names = {0};

    tracepoints_field_names(calls->formats, &names, event);

    const char *name = strstr(buffer_text(&names), PROBE_SP_FIELD);

    of->sp = tracepoints_find_field(calls->formats, event, name ? name : "sp");
    if (name)
        of->to_entry_sp = strtoull(name + strlen(PROBE_SP_FIELD), NULL, 10);
    else if (of->kind == PROBE_RETURN && calls->recording->cpu->call_pushes_return)
        of->to_entry_sp = -(uint64_t)of->sp.size;
    vec_deinit(&names);
}

/* As it was at the function's entry; 0 if the probe doesn't record it. */
static uint64_t stack_pointer_of(const struct calls *calls, struct probe_event *of,
                                 const struct record *sample)
{
    if (!of->sp.size)
        find_stack_pointer(calls, of, sample->event);

    uint64_t sp = tracepoint_number(calls->recording, sample, of->sp);

    return sp ? sp + of->to_entry_sp : 0;
}

static void set_aside_innermost(struct open_calls *open)
{
    struct open_call *call = memory_alloc(1, sizeof *call);

    *call = open->list.items[--open->list.count];
    free(table_put(&open->set_aside, call->sp, call));
}

/* An exit and the next entry may be among what was lost. */
static void cut_calls(struct probe *probe, struct open_calls *open)
{
    probe->gaps.cut += open->list.count;
    while (open->list.count)
        set_aside_innermost(open);
    table_each(slot, &open->set_aside)
        ((struct open_call *)slot->value)->is_cut = true;
}

static void follow_losses(const struct calls *calls, struct probe *probe, struct open_calls *open)
{
    if (open->losses_seen != calls->losses)
        cut_calls(probe, open);
    open->losses_seen = calls->losses;
}

static void abandon_calls_below(struct probe *probe, struct open_calls *open, uint64_t sp)
{
    for (; open->list.count && vec_last(&open->list)->sp < sp; probe->gaps.abandoned++)
        set_aside_innermost(open);
}

static void count_unfinished(struct unfinished_calls *unfinished, const struct open_calls *open,
                             uint64_t now)
{
    vec_each(call, &open->list) {
        const struct interval *interval = &call->interval;
        uint64_t length = now > interval->start ? now - interval->start : 0;

        if (!unfinished->count++ || length > unfinished->length)
            *unfinished = (struct unfinished_calls){unfinished->count, interval->start, length,
                                                    interval->task->tid};
    }
}

static void end_thread(const struct calls *calls, struct probe *probe, uint64_t key)
{
    struct open_calls *open = table_remove(&probe->by_thread, key, NULL);

    if (!open)
        return;
    follow_losses(calls, probe, open);
    count_unfinished(&probe->gaps.at_thread_end, open, calls->last_time);
    free_open_calls(open);
}

static void take_entry(struct probe *probe, struct open_calls *open,
                       const struct resolved_sample *sample, uint64_t sp)
{
    /* A return probe follows a tail call, so there two calls may share a stack pointer. */
    abandon_calls_below(probe, open, probe->gaps.by_return_probe ? sp : sp + 1);
    free(table_remove(&open->set_aside, sp, NULL));
    vec_push(&open->list, (struct open_call){interval_begin(sample), sp, open->list.count, false});
}

static void emit_call(const struct calls *calls, const struct probe_event *exit,
                      const struct open_call *call, uint64_t end)
{
    bool is_tail_call = exit->kind == PROBE_TAIL_CALL;

    exit->probe->gaps.tail_calls += is_tail_call;
    interval_emit(&call->interval, calls->services, exit->probe->calls, end,
                  (uint64_t[]){call->depth, is_tail_call});
}

static void take_exit(const struct calls *calls, const struct probe_event *exit,
                      struct open_calls *open, uint64_t time, uint64_t sp)
{
    struct call_gaps *gaps = &exit->probe->gaps;

    abandon_calls_below(exit->probe, open, sp);
    if (open->list.count && vec_last(&open->list)->sp == sp) {
        emit_call(calls, exit, &open->list.items[--open->list.count], time);
        return;
    }

    struct open_call *call = table_remove(&open->set_aside, sp, NULL);

    if (!call) {
        gaps->unbegun++;
    } else if (!call->is_cut) {
        gaps->abandoned--;
        emit_call(calls, exit, call, time);
    }
    free(call);
}

static struct open_calls *find_open_calls(const struct calls *calls, struct probe *probe,
                                          uint64_t key, const struct thread *thread)
{
    struct open_calls *open = table_get(&probe->by_thread, key);

    if (open && open->birth == thread->birth)
        return open;
    end_thread(calls, probe, key);
    open = memory_alloc(1, sizeof *open);
    open->birth = thread->birth;
    table_add(&probe->by_thread, key, open);
    return open;
}

static void note_time(struct calls *calls, uint64_t time)
{
    if (time > calls->last_time)
        calls->last_time = time;
}

static void calls_take_sample(void *state, const struct resolved_sample *sample,
                              const struct thread *thread)
{
    struct calls *calls = state;
    struct probe_event *event = table_get(&calls->by_event, sample->event->index);

    note_time(calls, sample->time);
    if (!event || !sample->stack || sample->event != sample->record->event)
        return;

    struct probe *probe = event->probe;
    uint64_t key = interval_thread_key(sample->record);
    uint64_t sp = stack_pointer_of(calls, event, sample->record);
    struct open_calls *open = find_open_calls(calls, probe, key, thread);

    follow_losses(calls, probe, open);
    if (sample->period > 1) /* The hits before it were left out. */
        cut_calls(probe, open);
    if (event->kind == PROBE_ENTRY)
        take_entry(probe, open, sample, sp);
    else
        take_exit(calls, event, open, sample->time, sp);
    if (!open->list.count && !open->set_aside.count)
        end_thread(calls, probe, key);
}

static void calls_take_record(void *state, const struct record *record)
{
    struct calls *calls = state;

    note_time(calls, record->time);
    calls->losses += record->type == PERF_RECORD_LOST;
    if (record->type == PERF_RECORD_EXIT ||
        (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
        vec_each(probe, &calls->probes)
            end_thread(calls, *probe, interval_thread_key(record));
}

/* A call that hasn't returned gets no sample: it may be hung, or may have been left unseen. */
static void calls_flush(void *state)
{
    struct calls *calls = state;

    vec_each(probe, &calls->probes) {
        struct unfinished_calls *unfinished = &(*probe)->gaps.at_recording_end;

        *unfinished = (struct unfinished_calls){0};
        table_each(slot, &(*probe)->by_thread) {
            follow_losses(calls, *probe, slot->value);
            count_unfinished(unfinished, slot->value, calls->last_time);
        }
    }
}

static void move_calls(struct open_calls *open, struct stack_store *store)
{
    vec_each(call, &open->list)
        stack_store_move(store, &call->interval.task, &call->interval.stack);
    table_each(slot, &open->set_aside) {
        struct open_call *call = slot->value;

        stack_store_move(store, &call->interval.task, &call->interval.stack);
    }
}

static void calls_move(void *state, struct stack_store *store)
{
    struct calls *calls = state;

    vec_each(probe, &calls->probes)
        table_each(slot, &(*probe)->by_thread)
            move_calls(slot->value, store);
}

const struct analysis_type calls_analysis = {
    .create = calls_create,
    .destroy = calls_destroy,
    .take_sample = calls_take_sample,
    .take_record = calls_take_record,
    .flush = calls_flush,
    .move = calls_move,
};
