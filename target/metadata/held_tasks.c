#include "target/metadata/held_tasks.h"

#include <string.h>

#include "shared/sparse.h"
#include "target/link/sender.h"
#include "target/metadata/synthesize.h"

/* Oldest first. Each process's first is its FORK, and it has one thread. */
static SPARSE uint8_t held[16384];
static size_t held_size;
static bool is_enabled;

static struct task_record *record_at(size_t at)
{
    return (void *)(held + at);
}

static bool holds(uint32_t process, uint32_t type)
{
    for (size_t at = 0; at < held_size; at += record_at(at)->header.size)
        if (record_at(at)->process == process && record_at(at)->header.type == type)
            return true;
    return false;
}

/* It gets a later time, to keep the stream in order. */
static void send_at(struct task_record *record, uint64_t time)
{
    uint64_t *own =
        (void *)((uint8_t *)record + record->header.size - synthesized_trailer.time_from_end);

    *own = time > *own ? time : *own;
    sender_change(&record->header);
}

static void let_go(uint32_t process, uint64_t time, bool should_send)
{
    size_t kept = 0;

    for (size_t at = 0, size; at < held_size; at += size) {
        size = record_at(at)->header.size;
        if (record_at(at)->process != process) {
            memmove(held + kept, held + at, size);
            kept += size;
        } else if (should_send) {
            send_at(record_at(at), time);
        }
    }
    held_size = kept;
}

static void release(uint32_t process, uint64_t time)
{
    if (holds(process, PERF_RECORD_FORK))
        let_go(process, time, true);
}

/* A process that has exited was kept only for the samples of its last moments in the kernel. */
static void settle(uint32_t process, uint64_t time)
{
    let_go(process, time, !holds(process, PERF_RECORD_EXIT));
}

/* A child inherits what the desk knows of its parent when the FORK arrives. */
static void settle_children(uint32_t parent, uint64_t time)
{
    for (size_t at = 0; at < held_size;) {
        const struct task_record *record = record_at(at);

        if (record->header.type == PERF_RECORD_FORK && record->parent_process == parent)
            settle(record->process, time);
        else
            at += record->header.size;
    }
}

void held_tasks_enable(void)
{
    is_enabled = true;
    sender_call_before_samples(release);
}

void held_tasks_take(const struct perf_event_header *record, uint64_t time)
{
    const struct task_record *task = (const void *)record;
    bool is_birth = record->type == PERF_RECORD_FORK && task->process != task->parent_process;

    if (record->type == PERF_RECORD_FORK)
        release(task->parent_process, time);
    else
        settle_children(task->process, time);
    /* An earlier process may have had its id. */
    if (is_birth)
        settle(task->process, time);
    while (held_size && record->size > sizeof held - held_size)
        settle(record_at(0)->process, time);
    if (is_birth ? is_enabled && sender_is_behind() : holds(task->process, PERF_RECORD_FORK)) {
        memcpy(held + held_size, record, record->size);
        held_size += record->size;
    } else {
        sender_change(record);
    }
}

void held_tasks_settle_all(void)
{
    while (held_size)
        settle(record_at(0)->process, synthesized_trailer.time);
}
