#include "target/sources/ptrace/thread_table.h"

#include <string.h>

#include "shared/sparse.h"
#include "target/sources/ptrace/cpu_time.h"
#include "target/sources/ptrace/mappings.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/ptrace/unseen_time.h"
#include "target/sources/ptrace/waits.h"

SPARSE struct traced_thread traced_threads[TRACED_MAX];
unsigned traced_count;
static SPARSE struct traced_process processes[TRACED_MAX];

void thread_table_clear(void)
{
    memset(processes, 0, traced_count * sizeof *processes);
    traced_count = 0;
}

struct traced_thread *thread_table_find(int id)
{
    for (struct traced_thread *thread = traced_threads; thread < traced_threads + traced_count;
         thread++)
        if (thread->id == id)
            return thread;
    return NULL;
}

/* There are never more processes than threads. */
struct traced_process *thread_table_find_process(int id)
{
    for (struct traced_process *process = processes; process < processes + traced_count; process++)
        if (process->id == id)
            return process;
    return NULL;
}

void thread_table_add(int process_id, int id, int parent)
{
    struct traced_thread *thread = thread_table_find(0);
    struct task_stat stat;

    if (thread_table_find(id) || !task_read_stat(process_id, id, &stat))
        return;
    if (!thread && traced_count == TRACED_MAX) {
        queue->has_met[PROBLEM_TOO_MANY] = true;
        return;
    }
    thread = thread ?: &traced_threads[traced_count++];

    struct traced_process *process = thread_table_find_process(process_id);

    if (!process) {
        process = thread_table_find_process(0);
        *process = (struct traced_process){.id = process_id};
        /* Otherwise the first update tells of its exec. */
        if (!parent || stat.has_not_executed)
            process->program = stat.program;
        unseen_time_begin(process, &stat, parent);
    }
    process->thread_count++;
    *thread = (struct traced_thread){.id = id, .process = process, .is_new = parent, .stat = stat};
    thread->born = output_time();
    thread->looked_at = thread->active_at = tracer.now;
    if (!parent) {
        cpu_time_begin(thread);
    } else {
        thread->stat.name[0] = '\0';
        if (queue_has_room())
            output_task(thread, PERF_RECORD_FORK, parent);
    }
    waits_begin(thread);
}

bool thread_table_settle(struct traced_thread *thread)
{
    if (thread->has_ended)
        return true;
    cpu_time_give_up(thread, 4 * tracer.period + 2 * CPU_TIME_STEP);
    if (!queue_has_room())
        return false;
    waits_end(thread);
    thread->has_ended = true;
    return true;
}

static void remove_thread(struct traced_thread *thread)
{
    struct traced_process *process = thread->process;

    /* Without room, the next look tries again. */
    thread->is_known = thread->is_runnable = false;
    if (!thread_table_settle(thread))
        return;
    output_task(thread, PERF_RECORD_EXIT, process->id);
    task_close_files(thread->id);
    unseen_time_end_thread(thread);
    thread->id = 0;
    if (--process->thread_count > 0)
        return;
    unseen_time_end_process(process);
    mappings_forget(process);
    process->id = 0;
}

bool thread_table_update(struct traced_thread *thread)
{
    struct traced_process *process = thread->process;
    struct task_stat stat;

    /* With another start, it is a stranger that has got the same id. */
    if (!task_read_stat(process->id, thread->id, &stat) || stat.started != thread->stat.started) {
        remove_thread(thread);
        return false;
    }

    bool is_exec = stat.program && stat.program != process->program;
    bool has_news = is_exec || strcmp(stat.name, thread->stat.name) != 0;

    thread->stat = stat;
    thread->is_known = true;
    thread->stat_read_at = tracer.now;
    unseen_time_take_stat(process, &stat);
    if (is_exec)
        task_close_files(thread->id);
    /* The thread that called exec may have taken the place of one whose call we were mending. */
    if (is_exec && thread->hold.state >= HOLD_REENTERING)
        thread->hold.state = HOLD_NONE;
    if (has_news && !queue_has_room()) {
        thread->stat.name[0] = '\0';
    } else if (has_news) {
        output_name(thread, is_exec);
        if (is_exec) {
            process->program = stat.program;
            mappings_forget(process);
        }
    }
    return true;
}
