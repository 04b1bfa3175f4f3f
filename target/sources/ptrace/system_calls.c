#include "target/sources/ptrace/system_calls.h"

#include <stddef.h>
#include <stdint.h>

enum { NONE = UINT16_MAX };

/* An SDK's headers have one ABI's numbers, and not its newer ones. ROW() keeps those of this CPU's
 * programs: the native ones, and then the 32-bit ones. */
#if defined __x86_64__
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            x86_64, ia32                                \
        }                                               \
    }
#elif defined __i386__
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            ia32                                        \
        }                                               \
    }
#elif defined __aarch64__
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            generic, arm                                \
        }                                               \
    }
#elif defined __arm__
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            arm                                         \
        }                                               \
    }
#elif defined __mips__
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            o32                                         \
        }                                               \
    }
#elif defined __powerpc__
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            ppc                                         \
        }                                               \
    }
#else
#define ROW(kind, x86_64, ia32, generic, arm, o32, ppc) \
    {                                                   \
        kind,                                           \
        {                                               \
            generic                                     \
        }                                               \
    }
#endif

static const struct known_call {
    uint8_t kind;
    uint16_t numbers[sizeof(long) / 4];
} known_calls[] = {
    ROW(KIND_RESUMES, 34, 29, NONE, 29, 4029, 29),                /* pause */
    ROW(KIND_RESUMES, 130, 179, 133, 179, 4199, 178),             /* rt_sigsuspend */
    ROW(KIND_RESUMES, 35, 162, 101, 162, 4166, 162),              /* nanosleep */
    ROW(KIND_RESUMES, 230, 267, 115, 265, 4265, 248),             /* clock_nanosleep */
    ROW(KIND_RESUMES, NONE, 407, 407, 407, 4407, 407),            /* clock_nanosleep_time64 */
    ROW(KIND_RESUMES, 7, 168, NONE, 168, 4188, 167),              /* poll */
    ROW(KIND_RESUMES, 271, 309, 73, 336, 4302, 281),              /* ppoll */
    ROW(KIND_RESUMES, NONE, 414, 414, 414, 4414, 414),            /* ppoll_time64 */
    ROW(KIND_RESUMES, 23, 142, NONE, 142, 4142, 142),             /* select */
    ROW(KIND_RESUMES, 270, 308, 72, 335, 4301, 280),              /* pselect6 */
    ROW(KIND_RESUMES, NONE, 413, 413, 413, 4413, 413),            /* pselect6_time64 */
    ROW(KIND_RESUMES, 202, 240, 98, 240, 4238, 221),              /* futex */
    ROW(KIND_RESUMES, NONE, 422, 422, 422, 4422, 422),            /* futex_time64 */
    ROW(KIND_RESUMES, 61, 114, 260, 114, 4114, 114),              /* wait4 */
    ROW(KIND_RESUMES, 247, 284, 95, 280, 4278, 272),              /* waitid */
    ROW(KIND_CLOSE, 3, 6, 57, 6, 4006, 6),                        /* close */
    ROW(KIND_EPOLL_WAIT, 232, 256, NONE, 252, 4250, 238),         /* epoll_wait */
    ROW(KIND_EPOLL_WAIT, 281, 319, 22, 346, 4313, 303),           /* epoll_pwait */
    ROW(KIND_WAIT_WITHOUT_FILE, 128, 177, 137, 177, 4197, 176),   /* rt_sigtimedwait */
    ROW(KIND_WAIT_WITHOUT_FILE, NONE, 421, 421, 421, 4421, 421),  /* rt_sigtimedwait_time64 */
    ROW(KIND_WAIT_WITHOUT_FILE, 65, NONE, 193, 298, NONE, NONE),  /* semop */
    ROW(KIND_WAIT_WITHOUT_FILE, 220, NONE, 192, 312, NONE, NONE), /* semtimedop */
    ROW(KIND_WAIT_WITHOUT_FILE, NONE, 420, 420, 420, 4420, 420),  /* semtimedop_time64 */
    ROW(KIND_WAIT_WITHOUT_FILE, 208, 247, 4, 245, 4243, 229),     /* io_getevents */
    ROW(KIND_EXECUTE, 59, 11, 221, 11, 4011, 11),                 /* execve */
    ROW(KIND_GETRANDOM, 318, 355, 278, 384, 4353, 359),           /* getrandom */
    ROW(KIND_READ, 0, 3, 63, 3, 4003, 3),                         /* read */
    ROW(KIND_READV, 19, 145, 65, 145, 4145, 145),                 /* readv */
    ROW(KIND_RECEIVE, NONE, NONE, NONE, 291, 4175, 336),          /* recv */
    ROW(KIND_RECEIVE, 45, 371, 207, 292, 4176, 337),              /* recvfrom */
    ROW(KIND_RECVMSG, 47, 372, 212, 297, 4177, 342),              /* recvmsg */
    ROW(KIND_RECVMMSG, 299, 337, 243, 365, 4335, 343),            /* recvmmsg */
    ROW(KIND_RECVMMSG_TIME64, NONE, 417, 417, 417, 4417, 417),    /* recvmmsg_time64 */
    ROW(KIND_WRITE, 1, 4, 64, 4, 4004, 4),                        /* write */
    ROW(KIND_WRITEV, 20, 146, 66, 146, 4146, 146),                /* writev */
    ROW(KIND_SEND, NONE, NONE, NONE, 289, 4178, 334),             /* send */
    ROW(KIND_SEND, 44, 369, 206, 290, 4180, 335),                 /* sendto */
    ROW(KIND_SENDMSG, 46, 370, 211, 296, 4179, 341),              /* sendmsg */
    ROW(KIND_SENDMMSG, 307, 345, 269, 374, 4343, 349),            /* sendmmsg */
    ROW(KIND_SENDFILE, 40, 187, 71, 187, 4207, 186),              /* sendfile */
    ROW(KIND_SENDFILE, NONE, 239, NONE, 239, 4237, 226),          /* sendfile64 */
    ROW(KIND_SPLICE, 275, 313, 76, 340, 4304, 283),               /* splice */
    ROW(KIND_COPY_FILE_RANGE, 326, 377, 285, 391, 4360, 379),     /* copy_file_range */
    ROW(KIND_SOCKETCALL, NONE, 102, NONE, NONE, 4102, 102),       /* socketcall */
};

static const struct known_call *const end = known_calls + sizeof known_calls / sizeof *known_calls;

static long number_of(const struct known_call *call, bool is_compat)
{
    return call->numbers[sizeof(long) == 8 && is_compat];
}

enum call_kind system_call_kind(long number, bool is_compat)
{
    for (const struct known_call *call = known_calls; call < end && number != NONE; call++)
        if (number_of(call, is_compat) == number)
            return call->kind;
    return KIND_OTHER;
}

long system_call_number(enum call_kind kind, bool is_compat)
{
    const struct known_call *call = known_calls;

    while (call->kind != kind || number_of(call, is_compat) == NONE)
        call++;
    return number_of(call, is_compat);
}
