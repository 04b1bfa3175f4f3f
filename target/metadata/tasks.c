#include "target/metadata/tasks.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "shared/anonymous.h"
#include "shared/sparse.h"
#include "target/link/flight_recorder.h"
#include "target/link/sender.h"
#include "target/metadata/identities.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/moved_text.h"
#include "target/metadata/proc_maps.h"
#include "target/metadata/tracking.h"
#include "target/records.h"
#include "target/sources/sources.h"

/* The usual pid_max. Where it is larger, a stranger may share a bit, and be described in vain. */
enum { PROCESS_BITS = 32768 };
enum { NEWER_MAX = 32, SAMPLED_MAX = 32, NAME_SIZE = 64 };
enum { DESCRIBED_SETS = 256, DESCRIBED_WAYS = 4 };
/* Coded, a mapping takes less than a tenth of a packet. */
enum { MAPPINGS_FOR_EACH_PACKET = 2 };

static uint8_t ours[PROCESS_BITS / 8];
/* In the flight recorder's newest segment. An id that isn't in its set has yet to be. */
static SPARSE uint32_t described[DESCRIBED_SETS][DESCRIBED_WAYS];
static uint32_t walked_mappings;
static bool describe_all, may_have_missed;
static struct reader processes, threads, maps;
static int process;
static bool wants_mappings; /* Of that process, and not its threads' names alone. */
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

void tasks_mark(unsigned pid, bool as_ours)
{
    uint8_t *byte = &ours[pid % PROCESS_BITS / 8], bit = (uint8_t)(1 << pid % 8);

    *byte = as_ours ? *byte | bit : *byte & ~bit;
}

static bool was_sampled(int pid)
{
    for (unsigned i = 0; i < sampled_count; i++)
        if (sampled[i] == pid)
            return true;
    return false;
}

/* False if too many wait. */
static bool describe_soon(unsigned pid)
{
    if (sampled_count < SAMPLED_MAX && !was_sampled((int)pid))
        sampled[sampled_count++] = (int)pid;
    return was_sampled((int)pid);
}

void tasks_note_gap(void)
{
    may_have_missed = true;
}

static bool is_ours(unsigned pid)
{
    return ours[pid % PROCESS_BITS / 8] >> pid % 8 & 1;
}

/* A child that we know nothing of was born while records were lost, and the walk has passed it. */
void tasks_note_sample(unsigned pid)
{
    bool lacks_description = describe_all ? processes.is_open : may_have_missed && !is_ours(pid);

    /* If too many wait, its next sample asks again. */
    if (lacks_description && pid && !flight_recorder_is_on() && !describe_soon(pid))
        return;
    tasks_mark(pid, true);
}

/* The slot that has the id, or else the oldest of its set. */
static uint32_t *described_slot(uint32_t pid)
{
    uint32_t *slot = described[pid % DESCRIBED_SETS], *last = slot + DESCRIBED_WAYS - 1;

    while (slot < last && *slot != pid)
        slot++;
    return slot;
}

static void set_described(uint32_t pid, bool is_described)
{
    if (!flight_recorder_is_on())
        return;

    uint32_t *set = described[pid % DESCRIBED_SETS], *slot = described_slot(pid);

    memmove(set + 1, set, (size_t)(slot - set) * sizeof *set);
    *set = is_described ? pid : 0;
}

static bool is_done(int pid)
{
    return was_sampled(pid) ||
           (flight_recorder_is_on() && *described_slot((uint32_t)pid) == (uint32_t)pid);
}

/* Moves on to the next. False if there is none. */
static bool take_process(void)
{
    bool is_needed = sampled_done < sampled_count;

    if (is_needed)
        process = sampled[sampled_done++];
    while (!is_needed && (process = reader_task(&processes)) && is_done(process))
        ;
    if (!process) {
        sampled_count = sampled_done = 0;
        return false;
    }
    if (!describe_all && !is_ours((unsigned)process))
        return true;
    newer_count = 0;
    reader_open(&threads, "/proc/%d/task", process);
    wants_mappings = is_needed || !flight_recorder_is_on() ||
                     walked_mappings < flight_recorder.packets * MAPPINGS_FOR_EACH_PACKET;
    if (wants_mappings)
        reader_open(&maps, "/proc/%d/maps", process);
    return true;
}

void tasks_restart(bool all)
{
    sampled_count = sampled_done = 0;
    if (flight_recorder_is_on())
        memset(described, 0, sizeof described);
    describe_all = all;
    other_thread = 0;
    walked_mappings = 0;
    wants_mappings = false;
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

static bool is_exec(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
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
    /* The desk has a child's mappings from its parent, and a new program's from the kernel. */
    if (record->type == PERF_RECORD_FORK && task->process != task->parent_process)
        set_described(task->process, !was_sampled((int)task->parent_process));
    else if (is_exec(record))
        set_described(task->process, true);
    if (record->type == PERF_RECORD_COMM) {
        if (mapping->thread == (uint32_t)thread_in_hand)
            thread_in_hand = 0;
        if (is_in_hand && is_exec(record))
            note_newer(0, UINT64_MAX);
    } else if (is_in_hand && record->type != PERF_RECORD_FORK) {
        note_newer(mapping->start, mapping->start + mapping->size);
    }
}

static bool read_name(int pid, int thread, char name[NAME_SIZE])
{
    const char *line = file_line("/proc/%d/task/%d/comm", pid, thread);

    return line && say_into(name, NAME_SIZE, "%s", line);
}

static void send_name(int pid, int thread, const char *name)
{
    synthesize_record(&(struct mapping_record){.header.type = PERF_RECORD_COMM,
                                               .process = (uint32_t)pid,
                                               .thread = (uint32_t)thread},
                      name);
}

static bool is_wanted(const struct mapping_record *record)
{
    return describes_data || !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void send_mapping(struct mapping_record *record, const char *name)
{
    record->generation = identities_stamp(record, name, (struct mapping_age){0, 0});
    synthesize_record(record, name);
    jit_maps_note_mapping(record, name);
}

/* False if some of it is left to the walk. Only that can wait for records that are older than what
 * /proc says, find the file of code on huge pages, or do without the main thread. */
static bool describe_at_once(uint32_t pid)
{
    struct reader reader = {0};
    struct mapping_record record;
    char name[NAME_SIZE];
    unsigned thread_count = 0;
    bool has_any = false, has_all = true;

    reader_open(&reader, "/proc/%u/task", pid);
    for (int thread; (thread = reader_task(&reader)); thread_count++)
        if (read_name((int)pid, thread, name) && !sources_may_change(pid))
            send_name((int)pid, thread, name);
    reader_open(&reader, "/proc/%u/maps", pid);
    for (char *line; (line = reader_line(&reader));) {
        const char *path = proc_maps_parse_any(line, &record);

        if (!path || !is_wanted(&record))
            continue;
        record.process = record.thread = pid;
        has_any = true;
        if (sources_may_change(pid) ||
            (record.protection & PROT_EXEC && mapping_is_anonymous(path)))
            has_all = false;
        else
            send_mapping(&record, path);
    }
    return has_all && (has_any || thread_count <= 1);
}

/* That makes the sender forget another. So where more processes are at work than it has room for,
 * it is done ever more seldom. */
static void describe_if_forgotten(uint32_t pid)
{
    static uint64_t next_time, rest = 10 * MILLISECOND;

    if (synthesized_trailer.time < next_time || !sender_take_forgotten(pid))
        return;
    if (sender_has_room())
        describe_at_once(pid);
    rest = MIN(2 * rest, 60 * SECOND);
    next_time = synthesized_trailer.time + rest;
}

void tasks_describe_now(uint32_t pid)
{
    if (!flight_recorder_is_on())
        describe_if_forgotten(pid);
    if (!flight_recorder_is_on() || (int32_t)pid <= 0 || *described_slot(pid) == pid)
        return;
    tasks_mark(pid, true);
    set_described(pid, describe_at_once(pid) || describe_soon(pid));
}

static void walk_thread(int thread)
{
    char name[NAME_SIZE];

    if (!read_name(process, thread, name))
        return;
    thread_in_hand = thread;
    if (tracking_catch_up() && thread_in_hand)
        send_name(process, thread, name);
}

static void walk_mapping(char *line)
{
    struct mapping_record record;
    const char *name = proc_maps_parse_any(line, &record);

    if (!name)
        return;
    record.process = record.thread = (uint32_t)process;
    name = moved_text_restore(&record, name);
    if (!is_wanted(&record) || !tracking_catch_up() || has_newer(&record))
        return;
    send_mapping(&record, name);
    walked_mappings++;
}

bool tasks_step(void)
{
    int thread = reader_task(&threads);
    char *line;

    if (thread) {
        walk_thread(thread);
        other_thread = thread == process || !wants_mappings ? other_thread : thread;
    } else if ((line = reader_line(&maps))) {
        walk_mapping(line);
        other_thread = 0;
    } else if (other_thread) {
        reader_open(&maps, "/proc/%d/task/%d/maps", process, other_thread);
        other_thread = 0;
    } else {
        if (wants_mappings)
            set_described((uint32_t)process, true);
        wants_mappings = false;
        return take_process();
    }
    return true;
}
