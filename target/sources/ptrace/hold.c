#include "target/sources/ptrace/hold.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "target/sources/ptrace/system_calls.h"
#include "target/sources/ptrace/trace_request.h"

enum {
    MARK_CALL_STOPS = 1, /* PTRACE_O_TRACESYSGOOD */
    CALL_STOP = SIGTRAP | 0x80,
    RESTART_ERRORS = 512,     /* From here on, errors are the kernel's notes to itself. */
    RESTART_NO_HANDLER = 514, /* Restart, or with a signal handler to run, fail with EINTR. */
    SIGNALS_IN_STAT = 31,
};

bool hold_begin(struct hold *hold, int thread)
{
    if (!trace_request(TRACE_SEIZE, thread, 0, MARK_CALL_STOPS))
        return false;
    trace_request(TRACE_INTERRUPT, thread, 0, 0);
    hold->state = HOLD_STOPPING;
    return true;
}

static bool is_event(int status)
{
    return status >> 16;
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
    if (!registers_read(stop->thread, &stop->registers))
        return;
    if (hold->state == HOLD_STOPPING) {
        stop->is_visible = true;
        stop->phase = registers_find_call(stop->thread, &stop->registers, &stop->call);
    } else if (is_at_call_exit(hold, stop)) {
        stop->is_visible = hold->call.result > 0;
        stop->phase = CALL_RETURNS;
    }
}

/* Turns a call that has moved `result` bytes into one for the next of the rest. False if there are
 * none. */
static bool skip_moved_bytes(int thread, const struct registers *registers, enum call_kind kind,
                             struct system_call *call)
{
    unsigned long *span = call->arguments + (kind != KIND_GETRANDOM); /* Its start and length. */
    unsigned long moved = (unsigned long)call->result, word = registers_word_size(registers);

    if (kind == KIND_WRITEV || kind == KIND_SENDMSG) {
        unsigned long vector = span[0], count = span[1];

        if (kind == KIND_SENDMSG) {
            /* A msghdr has these in its third and fourth words. */
            count = registers_peek(thread, registers, vector + 3 * word);
            vector = registers_peek(thread, registers, vector + 2 * word);
            call->arguments[3] = call->arguments[2];
            call->arguments[4] = call->arguments[5] = 0;
        }
        for (; count && moved >= (span[1] = registers_peek(thread, registers, vector + word));
             count--, vector += 2 * word)
            moved -= span[1];
        if (!count)
            return false;
        span[0] = registers_peek(thread, registers, vector);
        call->number =
            system_call_number(kind == KIND_WRITEV ? KIND_WRITE : KIND_SEND, registers->is_compat);
    }
    if (moved >= span[1])
        return false;
    span[0] += moved;
    span[1] -= moved;
    return true;
}

/* Whether only a signal, an error or the lack of room keeps the call from moving all its bytes. */
static bool moves_all(int thread, enum call_kind kind, const struct system_call *call)
{
    if (kind == KIND_GETRANDOM)
        return true;
    if (kind == KIND_RECEIVE)
        return (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
               task_file_is_stream(thread, call->arguments[0]);

    enum file_kind file = task_file_kind(thread, call->arguments[0]);

    return file == FILE_MEMORY_DEVICE ||
           (kind != KIND_READ && file >= FILE_PIPE && file <= FILE_TERMINAL);
}

/* A handler on a stack of its own leaves no frame where we look. The first argument then is some
 * value of the handler's, so it has to make sense. */
static bool has_plausible_argument(int thread, enum call_kind kind, const struct system_call *call)
{
    if (kind == KIND_WAIT_WITHOUT_FILE)
        return (int)call->arguments[0] != -1;

    enum file_kind file = task_file_kind(thread, call->arguments[0]);

    return kind == KIND_EPOLL_WAIT ? file == FILE_ANONYMOUS : file != FILE_OTHER;
}

/* Turns a call that may have been cut into the one that makes up for it. False if there is none. */
static bool plan_repair(int thread, const struct registers *registers, struct system_call *call)
{
    enum call_kind kind = system_call_kind(call->number, registers->is_compat);

    if (call->result == -EINTR)
        return call->number >= 0 && kind != KIND_RESUMES && kind != KIND_CLOSE &&
               (!SIGRETURN_IS_HIDDEN || has_plausible_argument(thread, kind, call));
    return call->result > 0 && kind >= KIND_GETRANDOM &&
           skip_moved_bytes(thread, registers, kind, call) && moves_all(thread, kind, call);
}

/* Sets the thread up to make up for the call in `hold`. */
static bool begin_repair(struct hold *hold, struct stop *stop)
{
    struct system_call next = hold->call;

    if (!plan_repair(stop->thread, &hold->saved, &next) ||
        (SIGRETURN_IS_HIDDEN && hold->state == HOLD_STOPPING &&
         registers_are_from_signal_frame(stop->thread, &hold->saved)))
        return false;
    stop->registers = hold->saved;
    registers_repeat_call(&stop->registers, &next);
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

/* True if the thread is to stay with us. */
static bool step(struct hold *hold, struct stop *stop, const struct task_stat *stat)
{
    bool is_cut_anyway = cuts_calls(stop->status, stat);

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
