/* The system calls that a stop affects in a way of their own. */
#pragma once

#include <stdbool.h>

enum call_kind {
    KIND_OTHER,
    KIND_RESUMES, /* After a stop, the kernel takes it up exactly where it was. */
    KIND_CLOSE,   /* It has done its work even if it fails with EINTR. */
    KIND_EPOLL_WAIT,
    KIND_WAIT_WITHOUT_FILE,
    KIND_EXECUTE,
    /* From here on, a stop can cut the call short after part of its bytes or messages. */
    KIND_GETRANDOM,
    KIND_READ,
    KIND_READV,
    KIND_RECEIVE,
    KIND_RECVMSG,
    KIND_RECVMMSG,
    KIND_RECVMMSG_TIME64,
    KIND_WRITE,
    KIND_WRITEV,
    KIND_SEND,
    KIND_SENDMSG,
    KIND_SENDMMSG,
    KIND_SENDFILE,
    KIND_SPLICE,
    KIND_COPY_FILE_RANGE,
    KIND_SOCKETCALL, /* Any call on a socket, with its arguments in memory. */
};

/* `is_compat` is for a 32-bit program under a 64-bit agent. */
enum call_kind system_call_kind(long number, bool is_compat);
/* The number of the simplest call of that kind. */
long system_call_number(enum call_kind kind, bool is_compat);
