#include "host/analysis/sched_waits.h"

#include "host/analysis/schedule.h"
#include "host/base/memory.h"
#include "host/base/words.h"

/* Every wait ends in the scheduler, so it is the callers that tell waits apart. */
static const struct event_traits wait_traits = {
    .unit = UNIT_NANOSECONDS, .measured = true, .lasts = true, .repeats = true, .by_caller = true};

/* The tid whose wake-up ended the wait; 0 for an interrupt, or if it is unknown. */
static const struct event_field wait_fields[] = {{"waker", false}};

struct sched_waits {
    struct schedule *schedule;
    struct event *whole, *blocked, *ready;
    struct table last_stacks; /* By tid: of the timer, for a thread that was preempted. */
    struct table addresses;   /* The sampled address of each stack, by address_key(). */
    const struct analysis_services *services;
};

static uint64_t address_key(const struct stack *stack, int32_t pid)
{
    return (uint64_t)stack->id << 32 | (uint32_t)pid;
}

static void emit_span(void *context, const struct sched_thread *thread,
                      const struct sched_span *span)
{
    struct sched_waits *waits = context;
    const struct analysis_services *services = waits->services;
    bool is_blocked = span->state == SPAN_BLOCKED;
    const struct event *events[] = {is_blocked ? waits->blocked : waits->ready, waits->whole};
    const struct stack *stack = span->stack || is_blocked
                                    ? span->stack
                                    : table_get(&waits->last_stacks, (uint32_t)thread->tid);
    uint64_t waker = span->waker ? (uint32_t)span->waker->tid : 0;

    /* A wait of unknown kind is in the whole, and in neither part. */
    for (size_t i = span->may_be_ready;
         span->state != SPAN_RUNNING && span->end > span->start && i < 2; i++) {
        struct record record = {.type = PERF_RECORD_SAMPLE,
                                .event = events[i],
                                .time = span->start,
                                .pid = thread->pid,
                                .tid = thread->tid,
                                .cpu = span->cpu,
                                .sample.ip = UNKNOWN_WEIGHT_ADDRESS,
                                .sample.period = span->end - span->start};
        struct resolved_sample sample = {.record = &record,
                                         .event = events[i],
                                         .fields = &waker,
                                         .time = record.time,
                                         .period = record.sample.period,
                                         .cpu = record.cpu,
                                         .lasts = true};

        services->resolve(services->context, &sample);
        if (!sample.stack)
            return;
        if (stack) {
            sample.stack = stack;
            record.sample.ip =
                (uintptr_t)table_get(&waits->addresses, address_key(stack, thread->pid));
            record.misc = stack->leaf->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
        }
        services->emit(services->context, &sample);
    }
}

static struct event *with_fields(struct event *event)
{
    event->fields = wait_fields;
    event->field_count = COUNT_OF(wait_fields);
    return event;
}

static bool names_a_wait(const char *events)
{
    for (size_t length; (length = word_next(&events)); events += length)
        if (word_is("wait-time", events, length) || word_is("blocked", events, length) ||
            word_is("ready", events, length))
            return true;
    return false;
}

/* A file of `perf sched record` looks as it does in perf, unless --event asks for its waits. */
static const struct event *find_source(const struct recording *recording, const char *named_events)
{
    struct sched_contents contents = sched_contents_of(recording);

    if (contents.waits || !contents.has_wakeups || !names_a_wait(named_events ?: ""))
        return contents.waits;
    return contents.switches;
}

static void *waits_create(struct recording *recording, const struct analysis_services *services)
{
    const struct event *source = find_source(recording, services->named_events);
    struct schedule *schedule = source ? schedule_create(recording) : NULL;

    if (!schedule)
        return NULL;

    struct sched_waits *waits = memory_alloc(1, sizeof *waits);

    vec_each(event, &recording->events)
        if (sched_event_times_interrupts(*event))
            (*event)->traits = (struct event_traits){UNIT_NANOSECONDS, .measured = true};
    waits->schedule = schedule;
    waits->services = services;
    waits->whole = with_fields(recording_derive_event(recording, source, "wait-time", wait_traits));
    waits->blocked = with_fields(recording_derive_part(recording, waits->whole, "blocked"));
    waits->ready = with_fields(recording_derive_part(recording, waits->whole, "ready"));
    schedule->take_span = emit_span;
    schedule->context = waits;
    return waits;
}

static void waits_destroy(void *state)
{
    struct sched_waits *waits = state;

    schedule_destroy(waits->schedule);
    table_deinit(&waits->last_stacks);
    table_deinit(&waits->addresses);
    free(waits);
}

static void waits_take_sample(void *state, const struct resolved_sample *sample,
                              const struct thread *thread)
{
    struct sched_waits *waits = state;

    if (sample->stack && sample->record->sample.ip)
        table_put(&waits->addresses, address_key(sample->stack, thread->pid),
                  (void *)(uintptr_t)sample->record->sample.ip);
    if (sample->stack && sample->event == waits->schedule->timer)
        table_put(&waits->last_stacks, (uint32_t)thread->tid, (void *)sample->stack);
    schedule_take_sample(waits->schedule, sample);
}

static void waits_take_record(void *state, const struct record *record)
{
    struct sched_waits *waits = state;

    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
        table_remove(&waits->last_stacks, (uint32_t)record->tid, NULL);
    schedule_take_record(waits->schedule, record);
}

static void waits_flush(void *state)
{
    schedule_flush(((struct sched_waits *)state)->schedule);
}

static void move_stack(const struct stack **stack, struct stack_store *store)
{
    if (*stack)
        *stack = stack_store_adopt(store, *stack);
}

static void waits_move(void *state, struct stack_store *store)
{
    struct sched_waits *waits = state;

    vec_each(thread, &waits->schedule->threads) {
        move_stack(&(*thread)->open.stack, store);
        move_stack(&(*thread)->next_wait.stack, store);
    }
    table_deinit(&waits->addresses);
    waits->addresses = (struct table){0};
    table_each(slot, &waits->last_stacks)
        slot->value = (void *)stack_store_adopt(store, slot->value);
}

const struct analysis_type sched_waits_analysis = {
    .create = waits_create,
    .destroy = waits_destroy,
    .take_sample = waits_take_sample,
    .take_record = waits_take_record,
    .flush = waits_flush,
    .move = waits_move,
};
