#include "target/sources/ptrace/hold.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "target/sources/ptrace/repair.h"
#include "target/sources/ptrace/set_id.h"
#include "target/sources/ptrace/trace_request.h"

enum {
    MARK_CALL_STOPS = 1, /* PTRACE_O_TRACESYSGOOD */
    STOP_AT_EXEC = 0x10, /* PTRACE_O_TRACEEXEC */
    EXEC_EVENT = 4,      /* PTRACE_EVENT_EXEC */
    CALL_STOP = SIGTRAP | 0x80,
    RESTART_ERRORS = 512,     /* From here on, errors are the kernel's notes to itself. */
    RESTART_NO_HANDLER = 514, /* Restart, or with a signal handler to run, fail with EINTR. */
    SIGNALS_IN_STAT = 31,
};

bool hold_begin(struct hold *hold, int thread)
{
    if (!trace_request(TRACE_SEIZE, thread, 0,
                       MARK_CALL_STOPS | (set_id_is_at_risk() ? STOP_AT_EXEC : 0)))
        return false;
    trace_request(TRACE_INTERRUPT, thread, 0, 0);
    hold->state = HOLD_STOPPING;
    return true;
}

static bool is_event(int status)
{
    return status >> 16;
}

static bool is_in_exec(int status)
{
    return status >> 16 == EXEC_EVENT;
}

/* The signal that the thread was about to get, which we must pass on; or 0. */
static unsigned pending_signal(int status)
{
    return is_event(status) || WSTOPSIG(status) == CALL_STOP ? 0 : WSTOPSIG(status);
}

/* Whether the call would have been cut without us: by job control, or by a signal with a handler.
 */
static bool cuts_calls(int status, const struct task_stat *stat)
{
    unsigned signal = pending_signal(status);

    if (is_event(status))
        return WSTOPSIG(status) != SIGTRAP;
    return signal > SIGNALS_IN_STAT || (signal && stat->caught_signals >> (signal - 1) & 1);
}

static bool is_at_call_exit(const struct hold *hold, const struct stop *stop)
{
    return hold->state == HOLD_IN_CALL && WSTOPSIG(stop->status) == CALL_STOP;
}

void hold_inspect(const struct hold *hold, struct stop *stop)
{
    stop->is_visible = false;
    stop->phase = CALL_NONE;
    if (is_in_exec(stop->status) || !registers_read(stop->thread, &stop->registers))
        return;
    if (hold->state == HOLD_STOPPING) {
        stop->is_visible = true;
        stop->phase = registers_find_call(stop->thread, &stop->registers, &stop->call);
    } else if (is_at_call_exit(hold, stop)) {
        stop->is_visible = hold->call.result > 0;
        stop->phase = CALL_RETURNS;
    }
}

/* Sets the thread up to make up for the call in `hold`. */
static bool begin_repair(struct hold *hold, struct stop *stop)
{
    struct system_call next = hold->call;

    if (!repair_plan(stop->thread, &hold->saved, &next) ||
        (SIGRETURN_IS_HIDDEN && hold->state == HOLD_STOPPING &&
         registers_are_from_signal_frame(stop->thread, &hold->saved)))
        return false;
    stop->registers = hold->saved;
    registers_repeat_call(&stop->registers, &next);
    repair_put_stack_arguments(stop->thread, &hold->saved, &next);
    registers_write(stop->thread, &stop->registers);
    hold->state = HOLD_REENTERING;
    return true;
}

/* The call that we had the thread make is at its end. True if another has to follow. */
static bool continue_repair(struct hold *hold, struct stop *stop)
{
    long result = registers_result(&stop->registers);

    if (hold->call.result < 0) {
        /* Only here does every kernel still accept a change of mind about restarting. */
        if (result == -EINTR) {
            registers_set_result(&stop->registers, -RESTART_NO_HANDLER);
            registers_write(stop->thread, &stop->registers);
        }
        return false;
    }
    if (result > 0) {
        hold->call.result += result;
        registers_set_result(&hold->saved, hold->call.result);
    }
    if ((result > 0 || result == -EINTR || result <= -RESTART_ERRORS) && begin_repair(hold, stop))
        return true;
    registers_write(stop->thread, &hold->saved);
    return false;
}

/* The exec's result has yet to overwrite a register, so one more stop is needed. ARM's kernel makes
 * none at the end of a call whose start wasn't traced. */
static bool begin_second_exec(struct hold *hold, int thread)
{
    hold->state = HOLD_IN_EXEC;
    hold->call.result = 0;
    return set_id_was_denied(thread) && trace_request(TRACE_INTERRUPT, thread, 0, 0);
}

/* True if the thread is to stay with us. */
static bool step(struct hold *hold, struct stop *stop, const struct task_stat *stat)
{
    bool is_cut_anyway = cuts_calls(stop->status, stat);

    if (is_in_exec(stop->status))
        return begin_second_exec(hold, stop->thread);
    if (hold->state == HOLD_IN_EXEC) {
        set_id_execute_again(stop->thread, &stop->registers);
        return false;
    }
    if (hold->state == HOLD_STOPPING) {
        if (stop->phase != CALL_RETURNS || is_cut_anyway)
            return false;
        hold->call = stop->call;
        hold->saved = stop->registers;
        return begin_repair(hold, stop);
    }
    if (is_at_call_exit(hold, stop))
        return continue_repair(hold, stop);
    if (is_cut_anyway) {
        registers_write(stop->thread, &hold->saved);
        return false;
    }
    if (WSTOPSIG(stop->status) == CALL_STOP) {
        hold->state = HOLD_IN_CALL;
        /* Letting go would itself break the call off. So we do that now, and let go at its end,
         * rather than stay for a wait that may be long. */
        if (hold->call.result < 0)
            trace_request(TRACE_INTERRUPT, stop->thread, 0, 0);
    }
    return true;
}

enum hold_outcome hold_release(struct hold *hold, struct stop *stop, const struct task_stat *stat)
{
    bool is_first = hold->state == HOLD_STOPPING;

    if (hold->state == HOLD_NONE || !step(hold, stop, stat)) {
        hold->state = HOLD_NONE;
        hold_dismiss(stop->thread, stop->status);
        return stop->phase == CALL_RESTARTS ? HOLD_RESTARTED : HOLD_UNHARMED;
    }
    trace_request(TRACE_UNTIL_SYSTEM_CALL, stop->thread, 0, pending_signal(stop->status));
    if (!is_first)
        return HOLD_UNHARMED;
    return hold->call.result < 0 ? HOLD_TIMEOUT_RESET : HOLD_RESTARTED;
}

void hold_dismiss(int thread, int status)
{
    trace_request(TRACE_DETACH, thread, 0, pending_signal(status));
}
