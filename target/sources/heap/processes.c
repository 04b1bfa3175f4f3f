#include "target/sources/heap/processes.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "shared/link/channel.h"
#include "shared/sparse.h"
#include "target/files.h"
#include "target/metadata/proc_maps.h"
#include "target/metadata/tracking.h"
#include "target/sources/heap/heap_output.h"
#include "target/sources/heap/live_blocks.h"

enum {
    PROCESSES_MAX = 1024,
    TOLD_BITS = 9,
    LAYOUT_STEP = 0x61c88647, /* Far from any difference of two threads' ids. */
    NAME_SIZE = sizeof((struct heap_contents *)0)->name,
    /* Most processes end young, so they are looked at less often as they age. */
    LOOKS_IN_AN_AGE = 8,
    BETWEEN_LOOKS_MAX_MS = 500,
    /* The first may come before dlclose() has done anything. */
    RESCANS_AFTER_UNLOADING = 2,
    /* How long a program may take to load the library. If it does so later, the desk sees that. */
    LOADING_MS = 2000,
    LOADING_AT_END_MS = 100,
};

/* The fields of /proc/PID/statm, in pages. */
enum { STATM_SIZE, STATM_RESIDENT, STATM_DATA = 5, STATM_FIELDS };

static SPARSE struct preloaded_process processes[PROCESSES_MAX];
static unsigned count;
static uint32_t layouts;
/* Hashes of the names and mappings that were sent. One that is pushed out is only sent again. */
static SPARSE uint32_t told[1 << TOLD_BITS];

struct preloaded_process *processes_find(uint32_t pid)
{
    for (struct preloaded_process *process = processes; process < processes + count; process++)
        if (process->pid == pid)
            return process;
    return NULL;
}

/* Whether the desk has yet to hear that the thread or mapping `key` has this name. */
static bool is_news(const struct preloaded_process *process, uint32_t key, const char *name)
{
    uint32_t hash = (process->layout + key) * 0x9e3779b1, *entry = &told[hash >> (32 - TOLD_BITS)];

    while (*name)
        hash = (hash ^ (uint8_t)*name++) * 0x9e3779b1;
    if (*entry == hash)
        return false;
    *entry = hash;
    return true;
}

static void send_name(uint32_t pid, uint32_t thread, const char *name, uint16_t misc)
{
    struct mapping_record record = {{PERF_RECORD_COMM, misc, 0}, pid, thread, .start = 0};

    tracking_synthesize(&record, name);
}

void processes_send_name(const struct preloaded_process *process, uint32_t thread, const char *name)
{
    char copy[NAME_SIZE];

    if (is_news(process, thread, say_into(copy, sizeof copy, "%.15s", name)))
        send_name(process->pid, thread, copy, 0);
}

/* Finds or adds it, as one that has just started that program. NULL if the table is full. */
static struct preloaded_process *start_program(uint32_t pid, const char *name, bool is_executing)
{
    struct preloaded_process *process = processes_find(pid);

    if (!process && count == PROCESSES_MAX)
        return NULL;
    process = process ?: memset(&processes[count++], 0, sizeof *process);
    process->pid = pid;
    process->next_look_ms = process->began_ms = (uint32_t)clock_ms();
    process->is_gone = process->is_overdue = false;
    process->is_executing = is_executing;
    memmove(process->program, name, NAME_SIZE - 1);
    return process;
}

void processes_begin(uint32_t pid, const char *name)
{
    struct preloaded_process *process = start_program(pid, name, false);

    live_blocks_drop_process(pid, false);
    if (!process)
        return;
    process->layout = layouts += LAYOUT_STEP;
    process->unwritable_pages = process->resident_pages = process->told_pages = 0;
    process->checked_round = 0;
    is_news(process, pid, process->program);
    send_name(pid, pid, process->program, PERF_RECORD_MISC_COMM_EXEC);
    heap_output_update(pid, HEAP_PROCESS_BEGAN, 0, 0, 0);
}

void processes_expect_program(uint32_t pid, const char *name, bool is_expected)
{
    start_program(pid, name, is_expected);
}

void processes_expect_unloading(struct preloaded_process *process)
{
    process->layout = layouts += LAYOUT_STEP;
    process->rescans = RESCANS_AFTER_UNLOADING;
    process->checked_round = 0;
}

static void send_mapping(const struct preloaded_process *process, char *line)
{
    struct mapping_record record;
    const char *name = proc_maps_parse(line, &record);

    if (!name || !is_news(process, (uint32_t)(record.start + (record.size >> 12)), name))
        return;
    record.process = record.thread = process->pid;
    tracking_synthesize(&record, name);
}

void processes_send_mappings(const struct preloaded_process *process,
                             const struct heap_contents *contents, size_t size)
{
    const char *end = (const char *)contents + size, *stop;
    char line[READER_SIZE];

    for (const char *at = contents->bytes; (stop = memchr(at, '\n', (size_t)(end - at)));
         at = stop + 1)
        send_mapping(process, say_into(line, sizeof line, "%.*s", (int)(stop - at), at));
}

/* Returns a thread that still has the process's memory, or 0. The main one may have ended first. */
static int read_statm(uint32_t pid, uint32_t pages[static STATM_FIELDS])
{
    struct reader threads = {0};
    int thread = (int)pid;

    do {
        char *line = (char *)file_line("/proc/%u/task/%d/statm", pid, thread);

        for (unsigned i = 0; i < STATM_FIELDS; i++)
            pages[i] = line ? (uint32_t)text_take_number(&line, 10) : 0;
    } while (!pages[STATM_SIZE] &&
             (threads.is_open || reader_open(&threads, "/proc/%u/task", pid)) &&
             (thread = reader_task(&threads)));
    reader_close(&threads);
    return pages[STATM_SIZE] ? thread : 0;
}

/* Loading code changes how much is mapped besides data, which takes little time to ask. */
void processes_check_mappings(struct preloaded_process *process)
{
    uint32_t pages[STATM_FIELDS];
    int thread = read_statm(process->pid, pages);
    uint32_t unwritable = pages[STATM_SIZE] - pages[STATM_DATA];
    struct reader maps = {0};

    if (!thread || (unwritable == process->unwritable_pages && !process->rescans))
        return;
    process->unwritable_pages = unwritable;
    process->rescans -= process->rescans > 0;
    reader_open(&maps, "/proc/%u/task/%d/maps", process->pid, thread);
    for (char *line; (line = reader_line(&maps));)
        send_mapping(process, line);
}

void processes_look(bool all)
{
    uint32_t now_ms = (uint32_t)clock_ms(), pages[STATM_FIELDS];

    for (struct preloaded_process *process = processes; process < processes + count; process++) {
        if (!all && (int32_t)(now_ms - process->next_look_ms) < 0)
            continue;
        process->next_look_ms =
            now_ms + MIN((now_ms - process->began_ms) / LOOKS_IN_AN_AGE, BETWEEN_LOOKS_MAX_MS);
        process->is_gone = !read_statm(process->pid, pages);
        process->resident_pages = pages[STATM_RESIDENT];
        process->is_overdue = process->is_executing &&
                              (process->is_gone ||
                               now_ms - process->began_ms > (all ? LOADING_AT_END_MS : LOADING_MS));
    }
}

static void send_exit(uint32_t pid)
{
    const struct {
        struct task_record task;
        uint64_t time;
        uint32_t process, thread;
        uint64_t trailer_time, id;
    } record = {{{PERF_RECORD_EXIT, 0, sizeof record}, pid, pid, pid, pid},
                heap_output_time(),
                pid,
                pid,
                heap_output_time(),
                0};

    tracking_take(&record.task.header, record.time);
}

void processes_end(struct preloaded_process *process)
{
    heap_output_update(process->pid, HEAP_PROCESS_ENDED, 0, 0, 0);
    send_exit(process->pid);
    *process = processes[--count];
}

struct preloaded_process *processes_send_news(void)
{
    for (struct preloaded_process *process = processes; process < processes + count; process++) {
        bool is_gone = process->is_gone;

        if (process->is_overdue) {
            uint32_t age_ms = (uint32_t)clock_ms() - process->began_ms;

            processes_begin(process->pid, process->program);
            heap_output_update(process->pid, HEAP_UNCOVERED, UNCOVERED_PROGRAM, 1,
                               (uint16_t)MIN(age_ms, UINT16_MAX));
        }
        if ((process->is_gone = is_gone))
            return process;
        if (process->resident_pages != process->told_pages)
            heap_output_update(process->pid, HEAP_RESIDENT, 0,
                               (uint64_t)process->resident_pages * (unsigned)getpagesize(), 0);
        process->told_pages = process->resident_pages;
    }
    return NULL;
}
