#include "target/describe/tasks.h"

#include <string.h>
#include <sys/mman.h>

#include "target/describe/build_ids.h"
#include "target/describe/made_up.h"
#include "target/files.h"

/* The usual pid_max. Where it is larger, a stranger may share a bit, and be described in vain. */
enum { PROCESS_BITS = 32768 };

static uint8_t ours[PROCESS_BITS / 8];
static bool describe_all;
static struct reader processes, threads, maps;
static int process;
/* Once the main thread has ended, the mappings are to be had only through another one. */
static int other_thread;

void tasks_mark(unsigned pid, bool is_ours)
{
    uint8_t *byte = &ours[pid % PROCESS_BITS / 8], bit = (uint8_t)(1 << pid % 8);

    *byte = is_ours ? *byte | bit : *byte & ~bit;
}

void tasks_restart(bool all)
{
    describe_all = all;
    other_thread = 0;
    reader_close(&threads);
    reader_close(&maps);
    reader_open(&processes, "/proc");
}

static void send_name(int thread)
{
    const char *name = file_line("/proc/%d/task/%d/comm", process, thread);
    struct mapping_record record = {
        .header.type = PERF_RECORD_COMM, .process = (uint32_t)process, .thread = (uint32_t)thread};

    if (name)
        made_up_send(&record, name);
}

/* "00400000-00452000 r-xp 00000000 08:02 173521      /usr/bin/app" */
static void send_mapping(char *line)
{
    struct mapping_record record = {.header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0},
                                    .process = (uint32_t)process,
                                    .thread = (uint32_t)process};
    const char *access;

    record.start = text_take_number(&line, 16);
    record.size = text_take_number(&line, 16) - record.start;
    access = text_take_word(&line);
    if (strlen(access) != 4 || access[2] != 'x')
        return;
    record.protection =
        PROT_EXEC | (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0);
    record.flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    record.offset = text_take_number(&line, 16);
    record.major = (uint32_t)text_take_number(&line, 16);
    record.minor = (uint32_t)text_take_number(&line, 16);
    record.inode = text_take_number(&line, 10);
    while (*line == ' ')
        line++;
    made_up_send(&record, *line ? line : "//anon");
    build_ids_want(&record, line);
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
    } else if (!(process = reader_task(&processes))) {
        return false;
    } else if (describe_all || ours[process % PROCESS_BITS / 8] >> process % 8 & 1) {
        reader_open(&threads, "/proc/%d/task", process);
        reader_open(&maps, "/proc/%d/maps", process);
    }
    return true;
}
