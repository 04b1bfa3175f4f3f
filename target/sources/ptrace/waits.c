#include "target/sources/ptrace/waits.h"

#include <sys/param.h>

#include "target/sources/ptrace/mappings.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/ptrace/system_calls.h"
#include "target/sources/session.h"

enum {
    /* A long wait is told in parts of this length, for a live view. */
    WAIT_PART = 1000000,
    /* Being seen runnable for this many periods more than it ran is no accident of sampling. */
    PREEMPTED_PERIODS = 8,
    /* Stops may lengthen a thread's timeouts by one part in this many of its time. */
    DELAY_SHARE = 64,
    DELAY_SAVED_MAX = 1000000,
    EPOLL_TIMEOUT_ARGUMENT = 3,
};

void waits_begin(struct traced_thread *thread)
{
    thread->wait_is_old = !thread->is_new && thread->id != session.workload.pid;
    thread->undisturbed_at = tracer.now - DELAY_SAVED_MAX;
    /* From the first account on, the desk goes by these alone. */
    if (tracer.wants_waits && queue_has_room())
        output_account(thread, THREAD_TIME_SAMPLED, THREAD_RUNNING, 0);
}

static void tell_blocked_time(struct traced_thread *thread)
{
    if (thread->blocked_time > 0)
        output_account(thread, thread->has_wait_stack ? THREAD_TIME_SAMPLED : THREAD_TIME_UNSAMPLED,
                       THREAD_BLOCKED, (uint64_t)thread->blocked_time * 1000);
    thread->blocked_time = 0;
}

/* False if there is no room for it, or its stack could get wrong names. */
static bool draft_wait(struct traced_thread *thread, const struct registers *registers,
                       uint16_t flags)
{
    struct sample_request request = {TRACER_WAITS, PLACE_KERNEL, flags, 1, registers, 0};

    if (registers)
        request.stack_limit = mappings_update(thread, registers);
    if (!queue_has_room())
        return false;
    output_draft_sample(thread, &request);
    return mappings_hold_for_draft(thread, registers);
}

/* Only a stop gives all registers. But it mustn't make a wait much longer, or trouble a driver. */
static bool may_stop(struct traced_thread *thread, const struct blocked_call *blocked,
                     bool is_compat)
{
    const struct system_call *call = &blocked->call;
    enum call_kind kind = system_call_kind(call->number, is_compat);

    if (thread->stat.state != 'S' || call->number < 0)
        return false;
    if (kind == KIND_RESUMES ||
        (kind == KIND_EPOLL_WAIT && (int)call->arguments[EPOLL_TIMEOUT_ARGUMENT] < 0))
        return true;
    if (thread->wait_is_old || tracer_since(thread->undisturbed_at) < 0)
        return false;

    enum file_kind file = task_file_kind(thread->id, call->arguments[0]);

    /* It may have part of a frame, and only with the terminal's modes can it be given the rest. */
    if (file == FILE_TERMINAL && (kind == KIND_READ || kind == KIND_READV))
        return task_terminal_minimum(thread->id, call->arguments[0]) >= 0;
    return file != FILE_DEVICE;
}

static void find_wait_stack(struct traced_thread *thread)
{
    struct blocked_call blocked, again;
    struct registers registers;

    task_read_call(thread->id, &blocked);
    registers_make(&registers, blocked.sp ?: thread->stat.sp, blocked.pc ?: thread->stat.pc);
    if (thread->stat.is_too_wide)
        return;
    if (may_stop(thread, &blocked, registers.is_compat) && hold_begin(&thread->hold, thread->id)) {
        thread->wants_wait_stack = true;
        return;
    }
    if (!(registers_pc(&registers) || thread->stat.is_of_kernel) ||
        !draft_wait(thread, thread->stat.is_of_kernel ? NULL : &registers, MISC_SNAPSHOT))
        return;
    /* It may have woken while its stack was being read. */
    task_read_call(thread->id, &again);
    thread->has_wait_stack = again.sp == blocked.sp && again.pc == blocked.pc;
    if (thread->has_wait_stack)
        queue_commit();
}

static void look_for_new_wait(struct traced_thread *thread, uint32_t elapsed)
{
    struct task_status status;

    if (!task_read_status(thread->id, &status) ||
        (thread->has_wait_stack && (int32_t)(status.waits - thread->waits) <= 0))
        return;
    if (!queue_has_room()) {
        thread->wait_is_old = true;
        thread->is_known = false;
        return;
    }
    /* Without a stack, the wait that we know goes on, and is tried again. */
    if (status.waits != thread->waits || thread->has_wait_stack)
        tell_blocked_time(thread);
    else
        thread->wait_is_old = true;
    thread->has_wait_stack = false;
    thread->waits = status.waits;
    thread->wait_age = elapsed;
    find_wait_stack(thread);
    thread->wait_is_old = false;
}

void waits_take_look(struct traced_thread *thread, uint32_t elapsed, bool was_runnable,
                     bool is_fresh)
{
    int32_t runnable = 0;

    if (!tracer.wants_waits)
        return;
    if (tracer_since(thread->undisturbed_at) > DELAY_SAVED_MAX)
        thread->undisturbed_at = tracer.now - DELAY_SAVED_MAX;
    /* A thread that waits isn't looked at in every period. */
    if (thread->is_runnable)
        runnable = (int32_t)(was_runnable ? elapsed : MIN(elapsed, tracer.period));
    else if (is_fresh && thread->hold.state == HOLD_NONE)
        look_for_new_wait(thread, elapsed);
    thread->wait_is_old &= !thread->is_runnable;
    thread->preempted_time += runnable;
    thread->blocked_time += (int32_t)elapsed - runnable;
    /* It has run for longer than it was seen to be runnable. */
    if (thread->preempted_time < 0 && !thread->is_runnable) {
        int32_t overlap = MIN(-thread->preempted_time, thread->blocked_time);

        thread->preempted_time += overlap;
        thread->blocked_time -= overlap;
    }
    if (thread->blocked_time > WAIT_PART << queue->slowdown && queue_has_room())
        tell_blocked_time(thread);
}

void waits_take_stop(struct traced_thread *thread, const struct stop *stop)
{
    thread->has_wait_stack =
        stop->phase != CALL_NONE && queue_has_room() && draft_wait(thread, &stop->registers, 0);
    if (thread->has_wait_stack)
        queue_commit();
}

/* The kernel counts each stop as a wait, and the return to the call as another. */
void waits_after_stop(struct traced_thread *thread, enum hold_outcome outcome, bool had_wait_stack)
{
    thread->waits++;
    if (thread->wants_wait_stack) {
        thread->waits += outcome != HOLD_UNHARMED;
        if (outcome == HOLD_TIMEOUT_RESET)
            thread->undisturbed_at += MIN(thread->wait_age, DELAY_SAVED_MAX) * DELAY_SHARE;
    } else if (outcome != HOLD_UNHARMED) {
        /* It was on its way back into the wait. If waits_after_run() has sent a stack in place of
         * the wait's, that is of the same call, and better than what /proc would show. */
        thread->has_wait_stack = had_wait_stack;
    }
    thread->wants_wait_stack = false;
}

void waits_before_run(struct traced_thread *thread)
{
    if (tracer.wants_waits)
        tell_blocked_time(thread);
}

/* A thread waits for the CPU where it was running, so the same stack serves for both. */
void waits_after_run(struct traced_thread *thread, const struct sample_request *sample)
{
    struct sample_request again = *sample;

    if (!tracer.wants_waits)
        return;
    output_account(thread, THREAD_TIME_SAMPLED, THREAD_RUNNING, sample->period);
    if (thread->preempted_time < PREEMPTED_PERIODS * (int32_t)tracer.period || !queue_has_room())
        return;
    again.event = TRACER_WAITS;
    again.period = 1;
    output_draft_sample(thread, &again);
    queue_commit();
    output_account(thread, THREAD_TIME_SAMPLED, THREAD_PREEMPTED,
                   (uint64_t)thread->preempted_time * 1000);
    thread->preempted_time = 0;
    thread->has_wait_stack = false;
}

void waits_end(struct traced_thread *thread)
{
    if (!tracer.wants_waits)
        return;
    tell_blocked_time(thread);
    output_account(thread, THREAD_TIME_ENDS, THREAD_STATES, output_time() - thread->born);
}
