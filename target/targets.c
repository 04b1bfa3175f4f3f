#include "target/targets.h"

#include <string.h>
#include <unistd.h>

#include "target/files.h"
#include "target/notice.h"
#include "target/parts.h"

enum { COMM_SIZE = 16 };

static bool add_task(struct targets *targets, int process, int thread)
{
    for (unsigned i = 0; i < targets->task_count; i++)
        if (targets->tasks[i].thread == thread)
            return true;
    if (targets->task_count == TASKS_MAX)
        return say("more than %d threads to watch; use -a", TASKS_MAX);
    targets->tasks[targets->task_count++] = (struct target_task){process, thread};
    return true;
}

int targets_process_of(int thread)
{
    struct reader status = {0};
    int process = 0;

    reader_open(&status, "/proc/%d/status", thread);
    for (char *line; (line = reader_line(&status));)
        if (strcmp(text_take_word(&line), "Tgid:") == 0)
            process = text_number(line, 0);
    return process;
}

static bool add_threads(struct targets *targets, int process)
{
    struct reader threads = {0};
    bool fits = true;

    reader_open(&threads, "/proc/%d/task", process);
    for (int thread; fits && (thread = reader_task(&threads));)
        fits = add_task(targets, process, thread);
    reader_close(&threads);
    return fits;
}

/* The kernel keeps only the start of a long name. */
static bool add_processes_called(struct targets *targets, const char *name, bool must_exist)
{
    int length = (int)(strchrnul(name, ',') - name);
    struct reader processes = {0};
    char wanted[COMM_SIZE];
    bool fits = true, found = false;

    say_into(wanted, sizeof wanted, "%.*s", length, name);
    reader_open(&processes, "/proc");
    for (int process; fits && (process = reader_task(&processes));) {
        const char *comm = file_line("/proc/%d/comm", process);

        if (comm && strcmp(comm, wanted) == 0 && process != getpid()) {
            found = true;
            fits = add_threads(targets, process);
        }
    }
    reader_close(&processes);
    return fits && (found || !must_exist || say("-p %.*s: no process has that name", length, name));
}

static bool add_named(struct targets *targets, const struct option_list *lists, bool must_exist)
{
    bool whole = lists == &targets->options->pids;
    uint32_t task;

    for (unsigned i = 0; i < lists->count; i++) {
        for (const char *list = lists->items[i]; *list;) {
            const char *item = list;
            int process;

            list = record_options_process(item, &task);
            if (!task) {
                if (!add_processes_called(targets, item, must_exist))
                    return false;
                continue;
            }
            process = targets_process_of((int)task);
            if (!process && must_exist)
                return say("-%c %u: no such task in /proc", whole ? 'p' : 't', task);
            if (!(whole ? add_threads(targets, process) : add_task(targets, process, (int)task)))
                return false;
        }
    }
    return true;
}

static bool choose_cpus(struct targets *targets, const char *named)
{
    struct cpu_list online, present, wanted;
    bool any_online = false;

    cpu_list_online(&online);
    cpu_list_present(&present);
    targets->online_count = cpu_list_count(&online);
    targets->cpus = (struct cpu_list){0};
    if (named && !cpu_list_parse(&wanted, named))
        return say("-C %s: CPUs are numbered below %d", named, CPUS_MAX);
    for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (!cpu_list_has(&present, cpu) || (named && !cpu_list_has(&wanted, cpu)))
            continue;
        cpu_list_add(&targets->cpus, cpu);
        any_online |= cpu_list_has(&online, cpu);
    }
    targets->cpu_count = cpu_list_count(&targets->cpus);
    if (named && !any_online)
        return say("-C %s: no such CPU is online; see /sys/devices/system/cpu/online", named);
    if (named && targets->cpu_count < cpu_list_count(&wanted))
        notice("-C %s: going on without the CPUs that aren't online and can't be", named);
    return true;
}

bool targets_init(struct targets *targets, const struct record_options *options, int command)
{
    targets->options = options;
    targets->task_count = 0;
    if (!choose_cpus(targets, HAS_ALL_OPTIONS ? options->cpus : NULL))
        return false;
    if (options->pids.count || options->tids.count) {
        targets->kind = TARGET_TASKS;
        return add_named(targets, &options->pids, true) && add_named(targets, &options->tids, true);
    }
    targets->kind = options->all_cpus || options->cpus ? TARGET_SYSTEM : TARGET_COMMAND;
    if (targets->kind == TARGET_SYSTEM)
        command = ANY_TASK;
    return add_task(targets, command, command);
}

bool targets_refresh(struct targets *targets)
{
    return add_named(targets, &targets->options->pids, false);
}

bool targets_have_ended(const struct targets *targets)
{
    for (unsigned i = 0; i < targets->task_count; i++) {
        const struct target_task *task = &targets->tasks[i];
        const char *stat, *state;

        if (targets->kind != TARGET_TASKS)
            return false;
        /* The state follows the name, which may itself have parentheses. */
        stat = file_line("/proc/%d/task/%d/stat", task->process, task->thread);
        state = stat ? strrchr(stat, ')') : NULL;
        if (stat && (!state || strncmp(state, ") Z", 3) != 0))
            return false;
    }
    return true;
}

bool targets_inherit(const struct targets *targets)
{
    const struct record_options *options = targets->options;

    return !options->no_inherit && targets->kind != TARGET_SYSTEM &&
           (options->pids.count || !options->tids.count);
}
