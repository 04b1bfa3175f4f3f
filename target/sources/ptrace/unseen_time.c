#include "target/sources/ptrace/unseen_time.h"

#include <sys/param.h>

#include "target/sources/ptrace/cpu_time.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/ptrace/thread_table.h"
#include "target/sources/session.h"

enum {
    WORTH_TELLING = 2 * CPU_TIME_STEP,
    /* Each live thread may have this much that /proc doesn't show yet, */
    HIDDEN_OF_THREAD = 2 * CPU_TIME_STEP,
    HIDDEN_MAX = 500000, /* and all of them together this much. */
    /* A child may bring along this much, from before the last look at its parent. */
    BROUGHT_MAX = 1000000,
};

void unseen_time_begin(struct traced_process *process, const struct task_stat *stat, bool is_new)
{
    process->parent = stat->parent;
    process->pauses = queue->pauses;
    process->children_time = is_new ? 0 : stat->children_time;
    process->balanced_at = tracer.now;
}

void unseen_time_take_stat(struct traced_process *process, const struct task_stat *stat)
{
    process->parent = stat->parent;
    process->unseen += stat->children_time - process->children_time;
    process->children_time = stat->children_time;
}

void unseen_time_end_thread(const struct traced_thread *thread)
{
    thread->process->unseen += thread->cpu_time - thread->weighed - thread->foreseen;
}

void unseen_time_end_process(const struct traced_process *process)
{
    struct traced_process *parent =
        process->parent ? thread_table_find_process(process->parent) : NULL;

    /* Its parent's count will grow by all of its time, of which this much is accounted for. */
    if (parent)
        parent->unseen -= process->shared_out + process->children_time - process->unseen;
    /* A child that has ended too is in that count. A live one has a new parent, to be read. */
    for (struct traced_thread *each = traced_threads; each < traced_threads + traced_count;
         each++) {
        if (each->id && each->process->parent == process->id) {
            each->process->parent = process->parent;
            each->is_known = false;
        }
    }
}

/* The counts don't say on which CPU the time was used, in which mode, or by which thread. */
static bool is_wanted(void)
{
    const struct perf_event_attr *attr = &session.events.items[TRACER_TIMER].attr;

    return !session.options.cpus && !attr->exclude_user && !attr->exclude_kernel &&
           (session.targets.kind == TARGET_SYSTEM || targets_inherit(&session.targets));
}

/* Of the process's clock: what none of its live threads will claim. */
static int32_t unclaimed(const struct traced_process *process)
{
    int32_t hidden = (int32_t)MIN(process->thread_count * HIDDEN_OF_THREAD, HIDDEN_MAX);

    return process->has_clock ? MAX((int32_t)(process->clock - process->shared_out) - hidden, 0)
                              : 0;
}

static int32_t owed(const struct traced_process *process)
{
    return (int32_t)(process->unseen + (uint32_t)unclaimed(process));
}

/* Its threads claim their time, and processes that are gone hand in their accounts. */
static void catch_up(const struct traced_process *process)
{
    for (struct traced_thread *each = traced_threads; each < traced_threads + traced_count;
         each++) {
        if (!each->id || each->hold.state != HOLD_NONE)
            continue;
        cpu_time_read_clock(each->process);
        if ((each->process == process || !each->process->has_clock) && thread_table_update(each))
            cpu_time_update(each, false);
    }
}

static void tell(uint32_t time)
{
    static struct traced_process no_process = {.id = -1};
    static struct traced_thread no_thread = {.id = -1};

    no_thread.process = &no_process;
    output_draft_sample(&no_thread, &(struct sample_request){.event = TRACER_TIMER,
                                                             .place = PLACE_UNKNOWN,
                                                             .period = (uint64_t)time * 1000});
    queue_commit();
}

void unseen_time_check(const struct traced_thread *thread)
{
    struct traced_process *process = thread->process;
    bool was_paused = process->pauses != queue->pauses;

    if (!is_wanted())
        return;
    if (was_paused || owed(process) >= WORTH_TELLING) {
        catch_up(process);
        if (!process->id || !queue_has_room())
            return;
    }

    int32_t time = owed(process);
    uint64_t possible =
        (uint64_t)(tracer.now - process->balanced_at) * session.targets.online_count + BROUGHT_MAX;

    if (time >= WORTH_TELLING) {
        /* More than is possible is the whole life of a child from before the recording. */
        if (!was_paused && (uint64_t)time <= possible)
            tell((uint32_t)time);
        process->shared_out += (uint32_t)unclaimed(process);
        process->unseen = 0;
    }
    process->pauses = queue->pauses;
    process->balanced_at = tracer.now;
}
