#include "host/rotation/carried_tasks.h"

#include <sys/param.h>

#include "host/base/memory.h"
#include "host/machine/moved_text.h"
#include "host/perfdata/record_edit.h"
#include "shared/anonymous.h"

enum { COMPACT_COUNT_MIN = 64 };

/* A thread that exited longer ago than this has had its last sample. */
static const uint64_t exit_nanoseconds = 1000000000;

struct carried_record {
    unsigned users;
    struct closed_range range; /* Of a mapping. */
    bool is_hole;              /* It only takes others away. */
    bool is_memory; /* It may be moved text, whose names are those of the file under it. */
    int32_t pid;
    size_t size;
    uint8_t bytes[];
};

/* The kernel is done with an exec soon after it has mapped the program, its loader and the vDSO. */
enum { MAPPINGS_OF_EXEC = 4 };

struct carried_thread {
    int32_t pid, tid;
    struct carried_record *name;      /* Or NULL. */
    struct carried_mappings *process; /* It may have left the table, if its pid was reused. */
    uint64_t exited_at;               /* 0 while it lives. */
    bool in_exec; /* No sample has shown it in the program that it last started. */
};

static struct carried_record *copy_record(const struct record *record)
{
    struct carried_record *copy = memory_alloc(1, sizeof *copy + record->size);

    copy->users = 1;
    copy->pid = record->pid;
    copy->size = record->size;
    memcpy(copy->bytes, record->bytes, record->size);
    return copy;
}

static struct carried_record *share(struct carried_record *record)
{
    if (record)
        record->users++;
    return record;
}

static void release(struct carried_record *record)
{
    if (record && !--record->users)
        free(record);
}

static void clear_mappings(struct carried_mappings *mappings)
{
    vec_each(record, &mappings->list)
        release(*record);
    vec_deinit(&mappings->list);
    mappings->compacted_count = 0;
    mappings->vdso = (struct closed_range){0};
}

/* Drops the mappings of which later ones have left nothing, and then the holes in nothing. */
static void compact(struct carried_mappings *mappings)
{
    struct carried_record **list = mappings->list.items;
    range_set covered = {0}, files_covered = {0};
    size_t kept = 0;

    for (size_t i = mappings->list.count; i-- > 0;) {
        if (range_set_holds(list[i]->is_memory ? &covered : &files_covered, list[i]->range)) {
            release(list[i]);
            list[i] = NULL;
            continue;
        }
        range_set_add(&covered, list[i]->range);
        if (!list[i]->is_memory)
            range_set_add(&files_covered, list[i]->range);
    }
    vec_deinit(&files_covered);
    covered.count = 0;
    for (size_t i = 0; i < mappings->list.count; i++) {
        if (list[i] && list[i]->is_hole && !range_set_overlaps(&covered, list[i]->range)) {
            release(list[i]);
        } else if (list[i]) {
            range_set_add(&covered, list[i]->range);
            list[kept++] = list[i];
        }
    }
    mappings->list.count = mappings->compacted_count = kept;
    vec_deinit(&covered);
}

/* The length 0 is that of a kernel whose addresses are hidden, which stands for all of them. */
static void add_mapping(struct carried_mappings *mappings, const struct record *record,
                        uint64_t start, uint64_t length, bool is_hole)
{
    struct carried_record *copy = copy_record(record);

    copy->range = range_from(start, length);
    copy->is_hole = is_hole;
    copy->is_memory =
        record->type != PERF_RECORD_KSYMBOL && path_may_hold_moved_text(record->mmap.path);
    if (record->type != PERF_RECORD_KSYMBOL && strcmp(record->mmap.path, "[vdso]") == 0)
        mappings->vdso = copy->range;
    else if (copy->range.start <= mappings->vdso.last && mappings->vdso.start <= copy->range.last)
        mappings->vdso = (struct closed_range){0};
    vec_push(&mappings->list, copy);
    if (mappings->list.count > COMPACT_COUNT_MIN + 2 * mappings->compacted_count)
        compact(mappings);
}

static void destroy_thread(struct carried_tasks *tasks, struct carried_thread *thread)
{
    if (!--thread->process->threads) {
        table_remove(&tasks->processes, (uint32_t)thread->pid, thread->process);
        clear_mappings(thread->process);
        free(thread->process);
    }
    release(thread->name);
    free(thread);
}

/* Replaces any thread that had this tid. */
static struct carried_thread *create_thread(struct carried_tasks *tasks, int32_t pid, int32_t tid,
                                            bool is_new_process)
{
    struct carried_thread *thread = memory_alloc(1, sizeof *thread);

    *thread = (struct carried_thread){.pid = pid, .tid = tid};
    thread->process = is_new_process ? NULL : table_get(&tasks->processes, (uint32_t)pid);
    if (!thread->process) {
        thread->process = memory_alloc(1, sizeof *thread->process);
        table_put(&tasks->processes, (uint32_t)pid, thread->process);
    }
    thread->process->threads++;

    struct carried_thread *old = table_put(&tasks->threads, (uint32_t)tid, thread);

    if (old)
        destroy_thread(tasks, old);
    return thread;
}

static struct carried_thread *thread_of(struct carried_tasks *tasks, int32_t pid, int32_t tid)
{
    struct carried_thread *thread = table_get(&tasks->threads, (uint32_t)tid);

    return thread && thread->pid == pid ? thread : create_thread(tasks, pid, tid, false);
}

static void take_fork(struct carried_tasks *tasks, const struct record *record)
{
    const struct carried_thread *parent =
        table_get(&tasks->threads, (uint32_t)record->task.parent_tid);
    const struct carried_mappings *inherited =
        table_get(&tasks->processes, (uint32_t)record->task.parent_pid);
    bool is_process = record->pid == record->tid && record->pid != record->task.parent_pid;
    struct carried_record *name = share(parent ? parent->name : NULL);
    struct carried_mappings copy = {0};

    /* That flag marks a process that was already running, whose own mappings follow. */
    if (is_process && inherited && !(record->misc & PERF_RECORD_MISC_FORK_EXEC)) {
        vec_each(mapping, &inherited->list)
            vec_push(&copy.list, share(*mapping));
        copy.vdso = inherited->vdso;
    }

    struct carried_thread *child = create_thread(tasks, record->pid, record->tid, is_process);

    child->name = name;
    if (is_process) {
        child->process->list = copy.list;
        child->process->vdso = copy.vdso;
    }
    if (is_process && !(record->misc & PERF_RECORD_MISC_FORK_EXEC))
        child->process->birth = record->time;
}

static void take_comm(struct carried_tasks *tasks, const struct record *record)
{
    struct carried_thread *thread = thread_of(tasks, record->pid, record->tid);

    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        clear_mappings(thread->process);
        thread->process->birth = record->time;
    }
    release(thread->name);
    thread->name = copy_record(record);
    thread->exited_at = 0;
    thread->in_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void take_sample(struct carried_tasks *tasks, const struct record *record)
{
    struct carried_thread *thread = table_get(&tasks->threads, (uint32_t)record->tid);

    if (thread && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        thread->in_exec = false;
}

static void remove_if_exited(struct carried_tasks *tasks, int32_t tid, uint64_t before)
{
    struct carried_thread *thread = table_get(&tasks->threads, (uint32_t)tid);

    if (thread && thread->exited_at && thread->exited_at <= before)
        destroy_thread(tasks, table_remove(&tasks->threads, (uint32_t)tid, thread));
}

static void take_exit(struct carried_tasks *tasks, const struct record *record)
{
    struct carried_thread *thread = table_get(&tasks->threads, (uint32_t)record->tid);

    if (!thread || thread->exited_at)
        return;

    int32_t *slot = &tasks->exited[tasks->exits++ % CARRIED_EXITS_KEPT];

    remove_if_exited(tasks, *slot, UINT64_MAX);
    thread->exited_at = record->time ? record->time : 1;
    *slot = thread->tid;
}

static void take_mmap(struct carried_tasks *tasks, const struct record *record)
{
    const struct mmap_fields *mmap = &record->mmap;
    bool is_hole = strcmp(mmap->path, UNKNOWN_MAPPING_NAME) == 0;

    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        add_mapping(&tasks->kernel, record, mmap->start, mmap->length, is_hole);
    else if (mmap->length)
        add_mapping(thread_of(tasks, record->pid, record->tid)->process, record, mmap->start,
                    mmap->length, is_hole);
}

void carried_tasks_take(struct carried_tasks *tasks, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mmap(tasks, record);
        break;
    case PERF_RECORD_KSYMBOL:
        if (record->code.size)
            add_mapping(&tasks->kernel, record, record->code.start, record->code.size,
                        record->code.removed);
        break;
    case PERF_RECORD_COMM:
        take_comm(tasks, record);
        break;
    case PERF_RECORD_FORK:
        take_fork(tasks, record);
        break;
    case PERF_RECORD_SAMPLE:
        take_sample(tasks, record);
        break;
    case PERF_RECORD_EXIT:
        take_exit(tasks, record);
        break;
    default:
        break;
    }
}

static bool maps_same_code(const struct mmap_fields *a, const struct mmap_fields *b)
{
    return a->start - a->offset == b->start - b->offset && a->inode == b->inode &&
           a->inode_generation == b->inode_generation && strcmp(a->path, b->path) == 0;
}

/* A hole only says that records were lost, and the same mappings usually follow it. */
void carried_tasks_find_replaced(const struct carried_tasks *tasks,
                                 const struct recording *recording, const struct record *record,
                                 range_set *replaced)
{
    if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
        strcmp(record->mmap.path, UNKNOWN_MAPPING_NAME) == 0)
        return;

    const struct carried_mappings *mappings = table_get(&tasks->processes, (uint32_t)record->pid);
    struct closed_range range = range_from(record->mmap.start, record->mmap.length);
    range_set covered = {0};

    for (size_t i = mappings ? mappings->list.count : 0; i-- > 0;) {
        const struct carried_record *old = mappings->list.items[i];
        struct closed_range shared = {MAX(range.start, old->range.start),
                                      MIN(range.last, old->range.last)};
        struct record decoded;

        if (old->is_hole || shared.start > shared.last || range_set_holds(&covered, shared))
            continue;
        range_set_add(&covered, shared);
        if (!record_decode(recording, old->bytes, old->size, &decoded) ||
            !maps_same_code(&decoded.mmap, &record->mmap))
            range_set_add(replaced, shared);
    }
    vec_deinit(&covered);
}

const struct closed_range *carried_tasks_find_vdso(const struct carried_tasks *tasks, int32_t pid)
{
    const struct carried_mappings *mappings = table_get(&tasks->processes, (uint32_t)pid);

    return mappings && mappings->vdso.start ? &mappings->vdso : NULL;
}

/* As a record of `task`, unless that is NULL. */
static void write_record(const struct carried_record *carried, const struct carried_thread *task,
                         const struct recording *recording, struct journal *journal)
{
    uint8_t copy[UINT16_MAX];
    struct record record;

    record_decode(recording, carried->bytes, carried->size, &record);
    memcpy(copy, carried->bytes, carried->size);
    record_edit_time(recording, &record, copy, 0);
    if (task)
        record_edit_task(recording, copy, task->pid, task->tid);
    if (task && record.type == PERF_RECORD_MMAP2 && mapping_is_anonymous(record.mmap.path))
        record_edit_maker(recording, &record, copy, record.pid);
    /* In the midst of an exec, a sample has the old program's registers. */
    if (record.type == PERF_RECORD_COMM &&
        !(task && task->in_exec && task->process->list.count < MAPPINGS_OF_EXEC))
        record_edit_misc(recording, copy, record.misc & ~PERF_RECORD_MISC_COMM_EXEC);
    journal_add_record(journal, copy, carried->size, NULL);
}

static void write_mappings(struct carried_mappings *mappings, const struct carried_thread *task,
                           const struct recording *recording, struct journal *journal)
{
    compact(mappings);
    vec_each(record, &mappings->list)
        write_record(*record, task, recording, journal);
}

static void write_births(const struct carried_tasks *tasks, const struct recording *recording,
                         struct journal *journal)
{
    struct buffer record = {0};

    table_each(slot, &tasks->processes) {
        const struct carried_mappings *process = slot->value;

        if (process->birth) {
            record.count = 0;
            record_add_birth(&record, recording, (int32_t)slot->key, process->birth);
            journal_add_record(journal, record.items, record.count, NULL);
        }
    }
    vec_deinit(&record);
}

void carried_tasks_list_makers(const struct carried_tasks *tasks, struct table *pids)
{
    table_each(slot, &tasks->processes) {
        table_put(pids, slot->key, pids);
        vec_each(record, &((const struct carried_mappings *)slot->value)->list)
            table_put(pids, (uint32_t)(*record)->pid, pids);
    }
}

void carried_tasks_write(struct carried_tasks *tasks, const struct recording *recording,
                         uint64_t now, struct journal *journal)
{
    for (size_t i = 0; now > exit_nanoseconds && i < CARRIED_EXITS_KEPT; i++)
        remove_if_exited(tasks, tasks->exited[i], now - exit_nanoseconds);
    write_mappings(&tasks->kernel, NULL, recording, journal);
    write_births(tasks, recording, journal);
    table_each(slot, &tasks->threads) {
        const struct carried_thread *thread = slot->value;

        if (thread->name)
            write_record(thread->name, thread, recording, journal);
    }
    table_each(slot, &tasks->processes) {
        const struct carried_thread leader = {.pid = (int32_t)slot->key, .tid = (int32_t)slot->key};

        write_mappings(slot->value, &leader, recording, journal);
    }
}

void carried_tasks_deinit(struct carried_tasks *tasks)
{
    table_each(slot, &tasks->threads)
        destroy_thread(tasks, slot->value);
    table_deinit(&tasks->threads);
    table_deinit(&tasks->processes);
    clear_mappings(&tasks->kernel);
}
