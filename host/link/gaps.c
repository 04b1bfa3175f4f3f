#include "host/link/gaps.h"

#include "shared/stream/messages.h"
#include <stdio.h>

#include "host/base/memory.h"
#include "host/perfdata/kmem_records.h"
#include "host/perfdata/sched_records.h"
#include "shared/stream/stream.h"

struct known_task {
    int32_t pid, tid;
    unsigned threads; /* Of a process's first thread: how many others are known. */
    bool has_exited;
    bool has_name, has_mappings; /* Only a process's first thread stands for its mappings. */
};

/* Synthesized records on their way out. */
struct batch {
    struct gaps *gaps;
    struct buffer record;
    struct error *error;
    bool ok;
};

void gaps_init(struct gaps *gaps, const struct recording *recording, gaps_record_fn *synthesized,
               void *context)
{
    *gaps = (struct gaps){.recording = recording, .synthesized = synthesized, .context = context};
}

static void free_all(struct table *table)
{
    table_each(slot, table)
        free(slot->value);
    table_deinit(table);
    *table = (struct table){0};
}

void gaps_deinit(struct gaps *gaps)
{
    free_all(&gaps->tasks);
    free_all(&gaps->modules);
    vec_deinit(&gaps->newborn);
    vec_deinit(&gaps->due);
}

void gaps_note_damage(struct gaps *gaps)
{
    gaps->is_damaged = true;
}

void gaps_note_lost(struct gaps *gaps, uint64_t samples)
{
    gaps->lost = samples;
}

void gaps_take_changes(struct gaps *gaps, struct cursor body)
{
    struct changes_message message = changes_message_take(&body);
    /* A change this many epochs old, or younger, may have been missed. */
    uint64_t reach = message.epoch - gaps->epoch;
    bool is_gap = gaps->is_damaged || reach != 1;

    gaps->epoch = message.epoch;
    gaps->is_damaged = false;
    for (size_t i = 0; is_gap && i < gaps->newborn.count; i++)
        vec_push(&gaps->due,
                 (uint64_t)(uint32_t)gaps->newborn.items[i] << CHANGE_KIND_BITS | CHANGE_PROCESS);
    gaps->newborn.count = 0;
    if (!is_gap)
        return;
    gaps->is_due = true;
    gaps->misses_records = gaps->latest_time;
    gaps->all_are_due |= message.unlisted_age <= reach;
    while (cursor_left(&body) && !gaps->all_are_due) {
        struct change_entry change = change_entry_take(&body);

        if (change.age <= reach)
            vec_push(&gaps->due, change.subject);
    }
}

static void put(struct batch *batch, uint64_t value, unsigned size)
{
    buffer_add_int(&batch->record, value, size, batch->gaps->recording->big_endian);
}

static void begin_record(struct batch *batch, uint32_t type, uint16_t misc, int32_t pid,
                         int32_t tid)
{
    batch->record.count = 0;
    put(batch, type, 4);
    put(batch, misc, 2);
    put(batch, 0, 2);
    put(batch, (uint32_t)pid, 4);
    put(batch, (uint32_t)tid, 4);
}

/* The trailer's id stays 0, which readers take for the first event. */
static void send_record(struct batch *batch, int32_t pid, int32_t tid, int32_t cpu)
{
    const struct gaps *gaps = batch->gaps;
    uint64_t fields = gaps->recording->events.items[0]->attr.sample_type;
    struct buffer *record = &batch->record;

    put(batch, (uint32_t)pid, 4);
    put(batch, (uint32_t)tid, 4);
    put(batch, gaps->latest_time, 8);
    if (fields & PERF_SAMPLE_ID)
        put(batch, 0, 8);
    if (fields & PERF_SAMPLE_CPU) {
        put(batch, (uint32_t)cpu, 4);
        put(batch, 0, 4);
    }
    bytes_store(record->items + 6, record->count, 2, gaps->recording->big_endian);
    batch->ok = batch->ok && gaps->synthesized(gaps->context, (const uint8_t *)record->items,
                                               record->count, batch->error);
}

static void end_record(struct batch *batch, const char *name, int32_t pid, int32_t tid)
{
    buffer_add(&batch->record, name, strlen(name) + 1);
    while (batch->record.count % 8)
        put(batch, 0, 1);
    send_record(batch, pid, tid, 0);
}

/* It is of no CPU, and has the id 0 where other records have their task. */
static bool mark_loss(struct gaps *gaps, struct error *error)
{
    struct batch batch = {gaps, .error = error, .ok = true};

    if (kmem_find_event(gaps->recording, KMEM_SLAB, true) ||
        kmem_find_event(gaps->recording, KMEM_PAGES, true)) {
        begin_record(&batch, PERF_RECORD_LOST, 0, 0, 0);
        put(&batch, gaps->lost - gaps->lost_in_records, 8);
        send_record(&batch, 0, 0, NO_CPU);
    }
    gaps->lost_in_records = gaps->lost;
    vec_deinit(&batch.record);
    return batch.ok;
}

/* Switches are followed from one to the next, so a LOST record says where a part of the stream is
 * missing, though it can't say how much. */
static void mark_missing_switches(struct batch *batch)
{
    if (batch->gaps->misses_records && sched_contents_of(batch->gaps->recording).waits) {
        begin_record(batch, PERF_RECORD_LOST, 0, 0, 0);
        put(batch, 0, 8);
        send_record(batch, 0, 0, NO_CPU);
    }
    batch->gaps->misses_records = false;
}

/* A mapping of data replaces whatever code lay there. */
static void unmap(struct batch *batch, uint16_t mode, int32_t pid, struct module_range range)
{
    begin_record(batch, PERF_RECORD_MMAP, mode | PERF_RECORD_MISC_MMAP_DATA, pid, pid);
    put(batch, range.start, 8);
    put(batch, range.length, 8);
    put(batch, 0, 8);
    end_record(batch, UNKNOWN_MAPPING_NAME, pid, pid);
}

static void forget_mappings(struct batch *batch, struct known_task *task)
{
    if (task->has_mappings)
        unmap(batch, PERF_RECORD_MISC_USER, task->pid, (struct module_range){0, INT64_MAX});
    task->has_mappings = false;
}

/* ":TID" is what perf calls a thread whose name it doesn't know. */
static void forget_name(struct batch *batch, struct known_task *task)
{
    char name[16];

    if (task->has_name) {
        snprintf(name, sizeof name, ":%d", task->tid);
        begin_record(batch, PERF_RECORD_COMM, 0, task->pid, task->tid);
        end_record(batch, name, task->pid, task->tid);
    }
    task->has_name = false;
}

static void forget_modules(struct batch *batch)
{
    table_each(slot, &batch->gaps->modules)
        unmap(batch, PERF_RECORD_MISC_KERNEL, -1, *(const struct module_range *)slot->value);
    free_all(&batch->gaps->modules);
}

static void forget_change(struct batch *batch, uint64_t change)
{
    enum change_kind kind = change & ((1 << CHANGE_KIND_BITS) - 1);
    struct known_task *task = table_get(&batch->gaps->tasks, change >> CHANGE_KIND_BITS);

    if (kind == CHANGE_MODULES)
        forget_modules(batch);
    if (task && (kind == CHANGE_MAPPINGS || kind == CHANGE_PROCESS))
        forget_mappings(batch, task);
    if (task && (kind == CHANGE_NAME || kind == CHANGE_PROCESS))
        forget_name(batch, task);
}

static void forget_all(struct batch *batch)
{
    table_each(slot, &batch->gaps->tasks) {
        forget_mappings(batch, slot->value);
        forget_name(batch, slot->value);
    }
    free_all(&batch->gaps->tasks);
    forget_modules(batch);
}

/* A process's first thread stays for as long as any of the others. */
static void remove_task(struct gaps *gaps, struct known_task *task)
{
    struct known_task *first = table_get(&gaps->tasks, (uint32_t)task->pid);

    if (task->threads)
        return;
    if (first && first != task && first->threads && !--first->threads && first->has_exited)
        free(table_remove(&gaps->tasks, (uint32_t)first->tid, first));
    free(table_remove(&gaps->tasks, (uint32_t)task->tid, task));
}

/* A task that began in the gap isn't listed, and may have the id of one that had exited. */
static void forget_exited(struct batch *batch)
{
    struct gaps *gaps = batch->gaps;

    for (size_t i = 0; i < gaps->exits && i < GAPS_EXITED_KEPT; i++) {
        struct known_task *task = table_get(&gaps->tasks, (uint32_t)gaps->exited[i]);

        if (task && task->has_exited) {
            if (!task->threads)
                forget_mappings(batch, task);
            forget_name(batch, task);
            remove_task(gaps, task);
        }
    }
    gaps->exits = 0;
}

static bool forget_what_is_due(struct gaps *gaps, struct error *error)
{
    struct batch batch = {gaps, .error = error, .ok = true};

    mark_missing_switches(&batch);
    if (gaps->all_are_due)
        forget_all(&batch);
    vec_each(change, &gaps->due)
        forget_change(&batch, *change);
    forget_exited(&batch);
    gaps->is_due = gaps->all_are_due = false;
    gaps->due.count = 0;
    vec_deinit(&batch.record);
    return batch.ok;
}

static struct known_task *know_task(struct gaps *gaps, int32_t pid, int32_t tid)
{
    struct known_task *task = table_get(&gaps->tasks, (uint32_t)tid);

    if (!task) {
        task = memory_alloc(1, sizeof *task);
        table_add(&gaps->tasks, (uint32_t)tid, task);
    }
    if (pid != tid && task->pid != pid) {
        struct known_task *first = table_get(&gaps->tasks, (uint32_t)pid);

        if (first)
            first->threads++;
    }
    task->pid = pid;
    task->tid = tid;
    task->has_exited = false;
    return task;
}

static void note_exit(struct gaps *gaps, const struct record *record)
{
    struct known_task *task = table_get(&gaps->tasks, (uint32_t)record->tid);

    if (!task || task->has_exited)
        return;

    int32_t *slot = &gaps->exited[gaps->exits++ % GAPS_EXITED_KEPT];
    struct known_task *oldest = table_get(&gaps->tasks, (uint32_t)*slot);

    if (gaps->exits > GAPS_EXITED_KEPT && oldest && oldest->has_exited)
        remove_task(gaps, oldest);
    task->has_exited = true;
    *slot = task->tid;
}

static void note_module(struct gaps *gaps, uint64_t start, uint64_t length)
{
    struct module_range *range = memory_alloc(1, sizeof *range);

    *range = (struct module_range){start, length};
    free(table_put(&gaps->modules, start, range));
}

static void note_record(struct gaps *gaps, const struct record *record)
{
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

    if (record->type == PERF_RECORD_MMAP2 && in_kernel)
        note_module(gaps, record->mmap.start, record->mmap.length);
    else if (record->type == PERF_RECORD_KSYMBOL)
        note_module(gaps, record->code.start, record->code.size);
    else if (record->type == PERF_RECORD_MMAP2)
        know_task(gaps, record->pid, record->pid)->has_mappings = true;
    else if (record->type == PERF_RECORD_EXIT)
        note_exit(gaps, record);
    else if (record->type == PERF_RECORD_LOST)
        gaps->lost_in_records += record->lost;
    if (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK)
        know_task(gaps, record->pid, record->tid)->has_name = true;
    if (record->type == PERF_RECORD_FORK)
        vec_push(&gaps->newborn, record->tid);
    if (record->type == PERF_RECORD_FORK && record->pid == record->tid)
        know_task(gaps, record->pid, record->pid)->has_mappings = true;
}

bool gaps_take_record(struct gaps *gaps, const uint8_t *bytes, size_t size, bool is_sample,
                      struct error *error)
{
    const struct event *event;
    uint64_t time = record_peek_time(gaps->recording, bytes, size, &event);
    struct record record;

    if (gaps->is_due && !forget_what_is_due(gaps, error))
        return false;
    if (is_sample && gaps->lost > gaps->lost_in_records && !mark_loss(gaps, error))
        return false;
    if (time > gaps->latest_time)
        gaps->latest_time = time;
    if (!is_sample && record_decode(gaps->recording, bytes, size, &record))
        note_record(gaps, &record);
    return true;
}
