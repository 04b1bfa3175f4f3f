#include "target/metadata/tasks.h"

#include <sys/param.h>

#include "target/metadata/identities.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/moved_text.h"
#include "target/metadata/proc_maps.h"
#include "target/metadata/tracking.h"
#include "target/records.h"

/* The usual pid_max. Where it is larger, a stranger may share a bit, and be described in vain. */
enum { PROCESS_BITS = 32768 };
enum { NEWER_MAX = 32, SAMPLED_MAX = 32 };

static uint8_t ours[PROCESS_BITS / 8];
static bool describe_all;
static struct reader processes, threads, maps;
static int process;
/* Once the main thread has ended, the mappings are to be had only through another one. */
static int other_thread;

/* The processes that were sampled during a walk of all. They go first, as their samples wait. */
static int sampled[SAMPLED_MAX];
static unsigned sampled_count, sampled_done;

/* What the kernel has told of since `maps` was opened. A line from there may be older. */
static struct range {
    uint64_t start, end;
} newer[NEWER_MAX];
static unsigned newer_count;
static int thread_in_hand;
static bool describes_data;

void tasks_describe_data(bool wanted)
{
    describes_data = wanted;
}

void tasks_mark(unsigned pid, bool is_ours)
{
    uint8_t *byte = &ours[pid % PROCESS_BITS / 8], bit = (uint8_t)(1 << pid % 8);

    *byte = is_ours ? *byte | bit : *byte & ~bit;
}

static bool was_sampled(int pid)
{
    for (unsigned i = 0; i < sampled_count; i++)
        if (sampled[i] == pid)
            return true;
    return false;
}

void tasks_note_sample(unsigned pid)
{
    tasks_mark(pid, true);
    if (describe_all && processes.is_open && pid && sampled_count < SAMPLED_MAX &&
        !was_sampled((int)pid))
        sampled[sampled_count++] = (int)pid;
}

static int next_process(void)
{
    int next;

    if (sampled_done < sampled_count)
        return sampled[sampled_done++];
    while ((next = reader_task(&processes)) && was_sampled(next))
        ;
    return next;
}

void tasks_restart(bool all)
{
    sampled_count = sampled_done = 0;
    describe_all = all;
    other_thread = 0;
    reader_close(&threads);
    reader_close(&maps);
    reader_open(&processes, "/proc");
}

static void note_newer(uint64_t start, uint64_t end)
{
    struct range *last = &newer[NEWER_MAX - 1];

    for (const struct range *range = newer; range < newer + newer_count; range++)
        if (range->start <= start && end <= range->end)
            return;
    if (newer_count < NEWER_MAX)
        newer[newer_count++] = (struct range){start, end};
    else
        *last = (struct range){MIN(last->start, start), MAX(last->end, end)};
}

static bool has_newer(const struct mapping_record *mapping)
{
    for (const struct range *range = newer; range < newer + newer_count; range++)
        if (range->start < mapping->start + mapping->size && mapping->start < range->end)
            return true;
    return false;
}

void tasks_note(const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    const struct mapping_record *mapping = (const void *)record;
    bool is_in_hand = task->process == (uint32_t)process;

    if (record->type == PERF_RECORD_EXIT) {
        if (task->process == task->thread)
            tasks_mark(task->process, false);
        return;
    }
    tasks_mark(task->process, true);
    if (record->type == PERF_RECORD_COMM) {
        if (mapping->thread == (uint32_t)thread_in_hand)
            thread_in_hand = 0;
        if (is_in_hand && record->misc & PERF_RECORD_MISC_COMM_EXEC)
            note_newer(0, UINT64_MAX);
    } else if (is_in_hand && record->type != PERF_RECORD_FORK) {
        note_newer(mapping->start, mapping->start + mapping->size);
    }
}

static void send_name(int thread)
{
    const char *line = file_line("/proc/%d/task/%d/comm", process, thread);
    struct mapping_record record = {
        .header.type = PERF_RECORD_COMM, .process = (uint32_t)process, .thread = (uint32_t)thread};
    char name[64];

    if (!line)
        return;
    say_into(name, sizeof name, "%s", line);
    thread_in_hand = thread;
    if (tracking_catch_up() && thread_in_hand)
        synthesize_record(&record, name);
}

static void send_mapping(char *line)
{
    struct mapping_record record;
    const char *name = proc_maps_parse_any(line, &record);

    if (!name)
        return;
    record.process = record.thread = (uint32_t)process;
    name = moved_text_restore(&record, name);
    if ((record.header.misc & PERF_RECORD_MISC_MMAP_DATA && !describes_data) ||
        !tracking_catch_up() || has_newer(&record))
        return;
    record.generation = identities_stamp(&record, name, (struct mapping_age){0, 0});
    synthesize_record(&record, name);
    jit_maps_note_mapping(&record, name);
}

bool tasks_step(void)
{
    int thread = reader_task(&threads);
    char *line;

    if (thread) {
        send_name(thread);
        other_thread = thread == process ? other_thread : thread;
    } else if ((line = reader_line(&maps))) {
        send_mapping(line);
        other_thread = 0;
    } else if (other_thread) {
        reader_open(&maps, "/proc/%d/task/%d/maps", process, other_thread);
        other_thread = 0;
    } else if (!(process = next_process())) {
        return false;
    } else if (describe_all || ours[process % PROCESS_BITS / 8] >> process % 8 & 1) {
        newer_count = 0;
        reader_open(&threads, "/proc/%d/task", process);
        reader_open(&maps, "/proc/%d/maps", process);
    }
    return true;
}
