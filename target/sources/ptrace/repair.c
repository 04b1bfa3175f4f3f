#include "target/sources/ptrace/repair.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "target/sources/ptrace/system_calls.h"
#include "target/sources/ptrace/task_files.h"
#include "target/sources/ptrace/trace_request.h"

/* The words of a struct mmsghdr, which begins with a struct msghdr. */
enum {
    MESSAGE_VECTOR = 2,
    MESSAGE_VECTOR_COUNT = 3,
    MESSAGE_CONTROL = 4,
    MESSAGE_MOVED = 7,
    MESSAGE_WORDS = 8,
};

enum {
    SPLICE_WITHOUT_BLOCKING = 2, /* SPLICE_F_NONBLOCK */
    WAIT_FOR_ONE = 0x10000,      /* MSG_WAITFORONE */
};

/* A call that is being turned into the one for its rest. */
struct repair {
    int thread;
    const struct registers *registers;
    struct system_call *call;
    enum call_kind kind;
    unsigned long *arguments;
    unsigned long moved; /* Bytes or messages. */
};

/* The word of that index, in an array in the program's memory. */
static unsigned long word_at(const struct repair *repair, unsigned long array, unsigned long index)
{
    return registers_peek(repair->thread, repair->registers,
                          array + index * registers_word_size(repair->registers));
}

static enum file_kind file_of(const struct repair *repair)
{
    return task_file_kind(repair->thread, repair->arguments[0]);
}

static void change_kind(struct repair *repair, enum call_kind kind)
{
    repair->kind = kind;
    repair->call->number = system_call_number(kind, repair->registers->is_compat);
}

/* Turns a socketcall into the call that it stands for. False if that moves no data. */
static bool unwrap_socketcall(struct repair *repair)
{
    static const struct {
        uint8_t kind, argument_count;
    } calls[] = {[9] = {KIND_SEND, 4},      [10] = {KIND_RECEIVE, 4}, [11] = {KIND_SEND, 4},
                 [12] = {KIND_RECEIVE, 4},  [16] = {KIND_SENDMSG, 3}, [17] = {KIND_RECVMSG, 3},
                 [19] = {KIND_RECVMMSG, 5}, [20] = {KIND_SENDMMSG, 4}};
    unsigned long which = repair->arguments[0], array = repair->arguments[1];

    if (which >= sizeof calls / sizeof *calls || !calls[which].kind)
        return false;
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        repair->arguments[i] = i < calls[which].argument_count ? word_at(repair, array, i) : 0;
    change_kind(repair, calls[which].kind);
    return true;
}

/* Takes what has been moved off the argument that has the length. False if nothing is left. */
static bool shorten(struct repair *repair, unsigned length)
{
    if (repair->moved >= repair->arguments[length])
        return false;
    repair->arguments[length] -= repair->moved;
    return true;
}

/* For a buffer in that argument, with its length in the next. */
static bool skip_in_buffer(struct repair *repair, unsigned buffer)
{
    repair->arguments[buffer] += repair->moved;
    return shorten(repair, buffer + 1);
}

/* Turns a call on `count` iovecs into a `plain` one, on the first of them that isn't done. */
static bool choose_buffer(struct repair *repair, unsigned long vector, unsigned long count,
                          enum call_kind plain)
{
    for (unsigned long i = 0; i < count; i++) {
        unsigned long length = word_at(repair, vector, 2 * i + 1);

        if (repair->moved < length) {
            repair->arguments[1] = word_at(repair, vector, 2 * i);
            repair->arguments[2] = length;
            change_kind(repair, plain);
            return true;
        }
        repair->moved -= length;
    }
    return false;
}

/* The same for a msghdr, whose flags move to where send() and recv() have them. */
static bool choose_message_buffer(struct repair *repair, enum call_kind plain)
{
    unsigned long *arguments = repair->arguments, message = arguments[1];

    /* Ancillary data ends a wait for all bytes too, and recv() would throw the next away. */
    if (plain == KIND_RECEIVE && word_at(repair, message, MESSAGE_CONTROL))
        return false;
    arguments[3] = arguments[2];
    arguments[4] = arguments[5] = 0;
    return choose_buffer(repair, word_at(repair, message, MESSAGE_VECTOR),
                         word_at(repair, message, MESSAGE_VECTOR_COUNT), plain);
}

static bool continue_read(struct repair *repair)
{
    if (!skip_in_buffer(repair, 1))
        return false;

    enum file_kind file = file_of(repair);

    if (file != FILE_TERMINAL)
        return file == FILE_MEMORY_DEVICE;

    long missing =
        task_terminal_minimum(repair->thread, repair->arguments[0]) - repair->call->result;

    repair->arguments[2] = MIN(repair->arguments[2], (unsigned long)missing);
    return missing > 0;
}

static bool continue_receive(struct repair *repair)
{
    return (repair->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           skip_in_buffer(repair, 1) && task_file_is_stream(repair->thread, repair->arguments[0]);
}

static bool continue_write(struct repair *repair)
{
    if (!skip_in_buffer(repair, 1))
        return false;

    enum file_kind file = file_of(repair);

    return file >= FILE_PIPE && file <= FILE_MEMORY_DEVICE;
}

static bool skip_messages(struct repair *repair)
{
    repair->arguments[1] += repair->moved * MESSAGE_WORDS * registers_word_size(repair->registers);
    return shorten(repair, 2);
}

/* A stream may have taken only part of the last message, and the next must not follow that. */
static bool continue_sendmmsg(struct repair *repair)
{
    unsigned long messages = repair->arguments[1], last = (repair->moved - 1) * MESSAGE_WORDS;
    unsigned long vector = word_at(repair, messages, last + MESSAGE_VECTOR), size = 0;

    for (unsigned long i = MIN(word_at(repair, messages, last + MESSAGE_VECTOR_COUNT), UIO_MAXIOV);
         i-- > 0;)
        size += word_at(repair, vector, 2 * i + 1);
    return size == (uint32_t)word_at(repair, messages, last + MESSAGE_MOVED) &&
           skip_messages(repair);
}

/* The kernel has also left its error for a restart in the socket, which the next call takes out. It
 * has counted the timeout down, and one that is at zero has ended the call. */
static bool continue_recvmmsg(struct repair *repair)
{
    unsigned long timeout = repair->arguments[4], time_left = !timeout;

    for (unsigned i = 0; timeout && i < (repair->kind == KIND_RECVMMSG_TIME64 ? 4 : 2); i++)
        time_left |= word_at(repair, timeout, i);
    return time_left && !(repair->arguments[3] & (WAIT_FOR_ONE | MSG_DONTWAIT)) &&
           skip_messages(repair);
}

/* Turns a call on several buffers into one on a single buffer. False if all of them are done. */
static bool simplify(struct repair *repair)
{
    const unsigned long *arguments = repair->arguments;

    switch (repair->kind) {
    case KIND_READV:
        return choose_buffer(repair, arguments[1], arguments[2], KIND_READ);
    case KIND_WRITEV:
        return choose_buffer(repair, arguments[1], arguments[2], KIND_WRITE);
    case KIND_RECVMSG:
        return choose_message_buffer(repair, KIND_RECEIVE);
    case KIND_SENDMSG:
        return choose_message_buffer(repair, KIND_SEND);
    default:
        return true;
    }
}

/* In the calls between two files, the kernel has moved the offsets on. */
static bool plan_rest(struct repair *repair)
{
    if ((repair->kind == KIND_SOCKETCALL && !unwrap_socketcall(repair)) || !simplify(repair))
        return false;
    switch (repair->kind) {
    case KIND_GETRANDOM:
        return skip_in_buffer(repair, 0);
    case KIND_READ:
        return continue_read(repair);
    case KIND_RECEIVE:
        return continue_receive(repair);
    case KIND_RECVMMSG:
    case KIND_RECVMMSG_TIME64:
        return continue_recvmmsg(repair);
    case KIND_SENDMMSG:
        return continue_sendmmsg(repair);
    case KIND_SENDFILE:
        /* Into a pipe it moves only what fits, and doesn't wait for more room. */
        return shorten(repair, 3) && file_of(repair) != FILE_PIPE;
    case KIND_SPLICE:
        /* It moves only what the pipe holds, and doesn't wait for more. */
        repair->arguments[5] |= SPLICE_WITHOUT_BLOCKING;
        return shorten(repair, 4) && file_of(repair) == FILE_PIPE;
    case KIND_COPY_FILE_RANGE:
        return shorten(repair, 4);
    default:
        return continue_write(repair);
    }
}

/* A handler on a stack of its own leaves no frame where we look. The first argument then is some
 * value of the handler's, so it has to make sense. */
static bool has_plausible_argument(const struct repair *repair)
{
    if (repair->kind == KIND_WAIT_WITHOUT_FILE)
        return (int)repair->arguments[0] != -1;

    enum file_kind file = file_of(repair);

    return repair->kind == KIND_EPOLL_WAIT ? file == FILE_ANONYMOUS : file != FILE_OTHER;
}

bool repair_plan(int thread, const struct registers *registers, struct system_call *call)
{
    struct repair repair = {.thread = thread,
                            .registers = registers,
                            .call = call,
                            .kind = system_call_kind(call->number, registers->is_compat),
                            .arguments = call->arguments,
                            .moved = (unsigned long)call->result};

    if (call->result == -EINTR)
        return call->number >= 0 && repair.kind != KIND_RESUMES && repair.kind != KIND_CLOSE &&
               (!SIGRETURN_IS_HIDDEN || has_plausible_argument(&repair));
    return call->result > 0 && repair.kind >= KIND_GETRANDOM && plan_rest(&repair);
}

/* Those words are the callee's to change, so they needn't be put back. */
void repair_put_stack_arguments(int thread, const struct registers *registers,
                                const struct system_call *call)
{
    enum call_kind kind = system_call_kind(call->number, registers->is_compat);

    if (call->result <= 0 || (kind != KIND_SPLICE && kind != KIND_COPY_FILE_RANGE))
        return;
    for (unsigned i = CALL_REGISTER_ARGUMENTS; i < CALL_ARGUMENTS; i++)
        trace_request(TRACE_POKE, thread, registers_sp(registers) + i * sizeof(long),
                      call->arguments[i]);
}
