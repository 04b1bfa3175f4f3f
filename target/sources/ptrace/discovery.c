#include "target/sources/ptrace/discovery.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/files.h"
#include "target/sources/ptrace/thread_table.h"
#include "target/sources/session.h"

enum {
    /* If more ids than this were given out in a period, the older ones have mostly gone again. */
    NEW_IDS_MAX = 1024,
    USUAL_ID_LIMIT = 32768,
};

static int load_file = -1, id_limit, own_id;
/* A thread has its id a moment before it is in /proc, so each is looked for in two steps. */
static int last_id, last_id_before;
static uint64_t family_mark, unmarked_limit;

/* "0.08 0.03 0.01 2/71 1234" */
static int read_load(int *newest_id)
{
    char text[64] = {0}, *at = text;

    if (pread(load_file, text, sizeof text - 1, 0) < 0)
        return 0;
    for (unsigned i = 0; i < 3; i++)
        text_take_word(&at);

    int runnable = (int)text_take_number(&at, 10);

    text_take_number(&at, 10);
    *newest_id = (int)text_take_number(&at, 10);
    return runnable;
}

/* A daemon's parent may be gone before we see either. So a target's descendants are also known
 * by their soft limit on file locks, which they inherit, and which Linux doesn't enforce. */
static bool has_family_mark(int process)
{
    uint64_t limits[2];

    return family_mark && syscall(SYS_prlimit64, process, RLIMIT_LOCKS, NULL, limits) == 0 &&
           limits[0] == family_mark;
}

static void mark_family(int process)
{
    enum { LEAST_MARK = 1 << 30 };
    uint64_t limits[2];

    if (syscall(SYS_prlimit64, process, RLIMIT_LOCKS, NULL, limits) != 0)
        return;
    if (limits[0] != family_mark)
        unmarked_limit = limits[0];
    limits[0] = family_mark = LEAST_MARK + (unsigned)getpid();
    syscall(SYS_prlimit64, process, RLIMIT_LOCKS, limits, NULL);
}

static bool takes_all(void)
{
    return session.targets.kind == TARGET_SYSTEM;
}

void discovery_begin(void)
{
    struct targets *targets = &session.targets;
    struct reader processes = {0}, threads = {0};

    if (load_file < 0)
        load_file = file_open("/proc/loadavg");
    id_limit = text_number(file_line("/proc/sys/kernel/pid_max"), USUAL_ID_LIMIT);
    read_load(&last_id);
    last_id_before = last_id;
    thread_table_clear();
    targets_refresh(targets);
    for (unsigned i = 0; i < targets->task_count && !takes_all(); i++) {
        const struct target_task *task = &targets->tasks[i];

        if (task->thread == task->process && targets_inherit(targets) &&
            !session.options.tids.count)
            mark_family(task->process);
        thread_table_add(task->process, task->thread, 0);
    }
    reader_open(&processes, "/proc");
    for (int process; (process = reader_task(&processes));) {
        if (!takes_all() && !has_family_mark(process))
            continue;
        reader_open(&threads, "/proc/%d/task", process);
        for (int thread; (thread = reader_task(&threads));)
            thread_table_add(process, thread, 0);
    }
}

void discovery_end(void)
{
    struct reader processes = {0};
    uint64_t limits[2];

    if (family_mark)
        reader_open(&processes, "/proc");
    for (int process; (process = reader_task(&processes));) {
        if (!has_family_mark(process) ||
            syscall(SYS_prlimit64, process, RLIMIT_LOCKS, NULL, limits) != 0)
            continue;
        limits[0] = unmarked_limit;
        syscall(SYS_prlimit64, process, RLIMIT_LOCKS, limits, NULL);
    }
    family_mark = 0;
}

void discovery_close_other_files(void)
{
    struct reader files = {0};

    own_id = (int)syscall(SYS_getpid);
    close(STDIN_FILENO);
    reader_open(&files, "/proc/self/fd");
    for (int fd; (fd = reader_task(&files));)
        if (fd != load_file && fd != files.fd)
            close(fd);
}

static void consider(int id)
{
    struct task_status status;

    if (id == own_id || thread_table_find(id) || !task_read_status(id, &status))
        return;

    int parent = status.process == id ? status.parent : status.process;

    /* The first process of a container has no parent to show. */
    if (takes_all() || (parent && thread_table_find_process(parent)) || has_family_mark(id))
        thread_table_add(status.process, id, parent ?: 1);
}

int discovery_step(void)
{
    int newest_id = last_id, runnable = read_load(&newest_id);
    int count = newest_id - last_id_before;

    if (count < 0)
        count += id_limit;
    if (count > NEW_IDS_MAX)
        count = NEW_IDS_MAX;
    while (count-- > 0 && (takes_all() || targets_inherit(&session.targets))) {
        int id = newest_id - count;

        consider(id > 0 ? id : id + id_limit);
    }
    last_id_before = last_id;
    last_id = newest_id;
    return runnable - 1;
}
