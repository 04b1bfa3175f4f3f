#include "host/analysis/lock_waits.h"

#include "host/analysis/interval.h"
#include "host/base/memory.h"
#include "host/perfdata/tracepoint.h"

static const struct event_traits wait_traits = {
    .unit = UNIT_NANOSECONDS, .measured = true, .lasts = true, .repeats = true, .by_caller = true};

static const struct event_field wait_fields[LOCK_FIELDS] = {
    {"lock_addr", true}, {"flags", true}, {"ended", false}};

/* The kernel's LCB_F_*. */
enum { SPIN = 1, READ = 2, WRITE = 4, REAL_TIME = 8, PER_CPU = 16, MUTEX = 32, ALL_FLAGS = 63 };

static const char *const type_names[ALL_FLAGS + 1] = {
    [0] = "semaphore",
    [SPIN] = "spinlock",
    [READ] = "rwsem:R",
    [SPIN | READ] = "rwlock:R",
    [WRITE] = "rwsem:W",
    [SPIN | WRITE] = "rwlock:W",
    [REAL_TIME] = "rtmutex",
    [REAL_TIME | READ] = "rwlock-rt:R",
    [REAL_TIME | WRITE] = "rwlock-rt:W",
    [PER_CPU | READ] = "pcpu-sem:R",
    [PER_CPU | WRITE] = "pcpu-sem:W",
    [MUTEX] = "mutex",
    [MUTEX | SPIN] = "mutex",
};

/* How their names begin, after any underscores. The kernel keeps them in sections of their own, but
 * our recordings have only the symbols that were hit, and so not those sections' bounds. */
static const char *const lock_functions[] = {
    "raw_spin_",
    "raw_read_",
    "raw_write_",
    "queued_",
    "native_queued_",
    "pv_queued_",
    "mutex_lock",
    "ww_mutex_",
    "rwsem_",
    "down_",
    "percpu_down_",
    "percpu_rwsem_",
    "rt_mutex_",
    "rt_spin_lock",
    "rt_read_lock",
    "rt_write_lock",
    "rtlock_",
    "rwbase_",
    "perf_trace_contention_",
    "trace_contention_",
    "traceiter_contention_",
};

struct lock_wait {
    struct interval interval;
    uint64_t thread, fields[LOCK_FIELDS];
    bool is_counted; /* A flush has emitted it without an end. */
};

struct lock_waits {
    const struct recording *recording;
    const struct analysis_services *services;
    const struct event *begin, *end, *waits;
    struct tracepoints *formats;
    struct table open; /* By thread and lock: an interrupt may wait while its thread does. */
};

const struct event *lock_waits_event(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->fields == wait_fields)
            return *event;
    return NULL;
}

const char *lock_type_name(uint64_t flags)
{
    return flags <= ALL_FLAGS && type_names[flags] ? type_names[flags] : "unknown";
}

bool lock_type_is(uint64_t flags, const char *word, size_t length)
{
    for (uint64_t each = 0; each <= ALL_FLAGS; each++) {
        const char *name = lock_type_name(each);

        if ((flags == each || flags == ANY_LOCK) && strncmp(name, word, length) == 0 &&
            strchr(":", name[length]))
            return true;
    }
    return false;
}

bool lock_is_taken_in(const struct frame *frame)
{
    if (!frame->kernel || !frame->symbol)
        return false;

    const char *name = frame->symbol->name + strspn(frame->symbol->name, "_");

    for (size_t i = 0; i < COUNT_OF(lock_functions); i++)
        if (strncmp(name, lock_functions[i], strlen(lock_functions[i])) == 0)
            return true;
    return strcmp(name, "down") == 0;
}

static const struct event *find_tracepoint(const struct recording *recording, const char *name)
{
    vec_each(event, &recording->events)
        if ((*event)->attr.type == PERF_TYPE_TRACEPOINT && strcmp((*event)->name, name) == 0)
            return *event;
    return NULL;
}

static void *locks_create(struct recording *recording, const struct analysis_services *services)
{
    const struct event *begin = find_tracepoint(recording, "lock:contention_begin");
    const struct event *end = find_tracepoint(recording, "lock:contention_end");

    if (!begin || !end)
        return NULL;

    struct lock_waits *locks = memory_alloc(1, sizeof *locks);
    struct event *waits = recording_derive_event(recording, begin, "lock-wait", wait_traits);

    waits->fields = wait_fields;
    waits->field_count = LOCK_FIELDS;
    *locks = (struct lock_waits){recording, services,
                                 begin,     end,
                                 waits,     .formats = tracepoints_create(recording, NULL, NULL)};
    return locks;
}

static void forget_open_waits(struct lock_waits *locks)
{
    table_each(slot, &locks->open)
        free(slot->value);
    table_deinit(&locks->open);
}

static void locks_destroy(void *state)
{
    struct lock_waits *locks = state;

    forget_open_waits(locks);
    tracepoints_destroy(locks->formats);
    free(locks);
}

static bool is_same_wait(const void *value, const void *wanted)
{
    const struct lock_wait *a = value, *b = wanted;

    return a->thread == b->thread && a->fields[LOCK_ADDRESS] == b->fields[LOCK_ADDRESS];
}

static uint64_t read_field(const struct lock_waits *locks, const struct record *sample,
                           const char *name)
{
    return tracepoint_number(locks->recording, sample,
                             tracepoints_find_field(locks->formats, sample->event, name));
}

/* A mutex begins once to spin, and again to sleep. That is one wait. */
static void locks_take_sample(void *state, const struct resolved_sample *sample,
                              const struct thread *thread)
{
    struct lock_waits *locks = state;
    const struct record *record = sample->record;

    (void)thread;
    if ((sample->event != locks->begin && sample->event != locks->end) || !sample->stack ||
        sample->event != record->event)
        return;

    struct lock_wait wait = {
        interval_begin(sample), interval_thread_key(record),
        .fields = {read_field(locks, record, "lock_addr"), read_field(locks, record, "flags")}};
    uint64_t key = hash_mix(hash_mix(0, wait.thread), wait.fields[LOCK_ADDRESS]);
    struct lock_wait *open = table_find(&locks->open, key, is_same_wait, &wait);

    if (sample->event == locks->begin && !open) {
        open = memory_alloc(1, sizeof *open);
        *open = wait;
        table_add(&locks->open, key, open);
    } else if (sample->event == locks->end && open) {
        open->fields[LOCK_HAS_ENDED] = true;
        interval_emit(&open->interval, locks->services, locks->waits, sample->time, open->fields);
        free(table_remove(&locks->open, key, open));
    }
}

static void locks_flush(void *state)
{
    struct lock_waits *locks = state;

    table_each(slot, &locks->open) {
        struct lock_wait *wait = slot->value;

        if (!wait->is_counted)
            interval_emit(&wait->interval, locks->services, locks->waits, 0, wait->fields);
        wait->is_counted = true;
    }
}

/* The next end to come may be that of a later wait. */
static void locks_take_record(void *state, const struct record *record)
{
    if (record->type != PERF_RECORD_LOST)
        return;
    locks_flush(state);
    forget_open_waits(state);
}

static void locks_move(void *state, struct stack_store *store)
{
    struct lock_waits *locks = state;

    table_each(slot, &locks->open) {
        struct lock_wait *wait = slot->value;

        stack_store_move(store, &wait->interval.task, &wait->interval.stack);
    }
}

const struct analysis_type lock_waits_analysis = {
    .create = locks_create,
    .destroy = locks_destroy,
    .take_sample = locks_take_sample,
    .take_record = locks_take_record,
    .flush = locks_flush,
    .move = locks_move,
};
