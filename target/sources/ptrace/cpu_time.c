#include "target/sources/ptrace/cpu_time.h"

#include <sys/param.h>
#include <time.h>

#include "target/sources/ptrace/mappings.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/ptrace/thread_table.h"
#include "target/sources/ptrace/waits.h"
#include "target/sources/session.h"

enum {
    /* /proc rounds user and kernel time down apart, and an old kernel their sum as well. */
    ROUNDING_MAX = 3 * CPU_TIME_STEP,
    /* The most of a process's time that waits for a thread to claim it. */
    UNSHARED_MAX = 1000000,
};

void cpu_time_read_clock(struct traced_process *process)
{
    /* As clock_getcpuclockid() makes it. */
    clockid_t clock = (clockid_t)(~(unsigned)process->id << 3 | 2);
    struct timespec time;

    /* It fails once the process is gone. A kernel without POSIX timers has no such clock at all,
     * and leaves us with /proc alone. */
    process->has_clock = clock_gettime(clock, &time) == 0;
    process->clock = process->has_clock
                         ? (uint32_t)time.tv_sec * 1000000 + (uint32_t)time.tv_nsec / 1000
                         : tracer.now;
}

void cpu_time_begin(struct traced_thread *thread)
{
    cpu_time_read_clock(thread->process);
    thread->process->shared_out =
        thread->process->has_clock ? thread->process->clock : thread->stat.cpu_time;
    thread->cpu_time = thread->weighed = thread->stat.cpu_time + CPU_TIME_STEP;
    thread->weighed_in_kernel = thread->stat.kernel_time;
}

void cpu_time_update(struct traced_thread *thread, bool is_sampled)
{
    struct traced_process *process = thread->process;
    int32_t unshared = (int32_t)(process->clock - process->shared_out), gain = unshared;
    int32_t least = (int32_t)(thread->stat.cpu_time - thread->cpu_time);

    if (thread->stat.thread_count > 1)
        gain = is_sampled ? MIN(gain, thread->runnable_time) : 0;
    gain = MIN(gain, least + ROUNDING_MAX + tracer_since(thread->stat_read_at));
    gain = MAX(gain, MAX(least, 0));
    unshared -= gain;

    /* More than its threads can still claim was used by threads that have ended. */
    int32_t claimable = thread->stat.thread_count > 1 ? UNSHARED_MAX : 0;
    int32_t kept = MAX(MIN(unshared, claimable), -claimable);

    if (process->has_clock) {
        process->unseen += (uint32_t)(unshared - kept);
        process->shared_out = process->clock - (uint32_t)kept;
    } else {
        process->shared_out += (uint32_t)gain;
    }
    thread->cpu_time += (uint32_t)gain;
    thread->preempted_time -= gain;
    if (is_sampled)
        thread->runnable_time = 0;
}

/* Time that was used during a pause must not go to a sample after it. */
static bool write_off_pause(void)
{
    static uint8_t pauses;

    if (pauses == queue->pauses)
        return false;
    pauses = queue->pauses;
    for (unsigned i = 0; i < traced_count; i++)
        traced_threads[i].weighed = traced_threads[i].cpu_time;
    return true;
}

static void send(struct traced_thread *thread, struct sample_request *request, uint32_t weight)
{
    const struct perf_event_attr *attr = &session.events.items[TRACER_TIMER].attr;
    uint32_t period = weight;

    if (write_off_pause())
        return;
    /* The time between a thread's last sample and its end is never seen. It is half a period on
     * average, which is much of a short life. */
    if (thread->is_new && !tracer.wants_waits)
        period += thread->foreseen = tracer.period / 2;
    thread->is_new = false;
    thread->weighed += weight;
    if (request->place == PLACE_KERNEL)
        thread->weighed_in_kernel += weight;
    if (request->place == PLACE_KERNEL ? attr->exclude_kernel : attr->exclude_user)
        return;
    request->period = (uint64_t)period * 1000;
    waits_before_run(thread);
    output_draft_sample(thread, request);
    if (!mappings_hold_for_draft(thread, request->registers)) {
        *request = (struct sample_request){.place = PLACE_UNKNOWN, .period = request->period};
        output_draft_sample(thread, request);
    }
    queue_commit();
    waits_after_run(thread, request);
}

void cpu_time_sample(struct traced_thread *thread, enum sample_place place,
                     const struct registers *registers)
{
    struct sample_request request = {.event = TRACER_TIMER, .place = place, .registers = registers};
    int32_t weight = (int32_t)(thread->cpu_time - thread->weighed);
    int32_t least = (int32_t)tracer.period / 4;

    if (weight < least)
        return;
    if (registers && queue_has_room())
        request.stack_limit = mappings_update(thread, registers);
    if (!queue_has_room()) {
        thread->was_missed = true;
        queue->lost_samples++;
        return;
    }
    /* This sample doesn't stand for those that were lost. */
    if (thread->was_missed && weight > (int32_t)tracer.period + least) {
        send(thread, &(struct sample_request){.place = PLACE_UNKNOWN},
             (uint32_t)weight - tracer.period);
        weight = (int32_t)tracer.period;
    }
    thread->was_missed = false;
    /* A thread that has just been woken also stops in its call, which it hasn't spent the time in.
     * The kernel's own count of its time is the limit, and the rest goes to later samples. But
     * that count is made at ticks and may be far too low, and a call that we mend is seen whole. */
    if (place == PLACE_KERNEL && registers && thread->hold.state != HOLD_IN_CALL)
        weight = MIN(weight, (int32_t)(thread->stat.kernel_time + CPU_TIME_STEP + tracer.period -
                                       thread->weighed_in_kernel));
    if (weight >= least)
        send(thread, &request, (uint32_t)weight);
}

void cpu_time_give_up(struct traced_thread *thread, uint32_t tolerated)
{
    uint32_t weight = thread->cpu_time - thread->weighed;

    if (weight > tolerated && queue_has_room())
        send(thread, &(struct sample_request){.place = PLACE_UNKNOWN}, weight);
}
