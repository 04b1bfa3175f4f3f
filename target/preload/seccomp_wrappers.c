/* Stands in front of the functions by which a program installs a seccomp filter, libseccomp too. */
#include <asm/unistd.h>
#include <errno.h>

#include "target/preload/call_gate.h"
#include "target/preload/next_symbols.h"
#include "target/preload/process.h"
#include "target/preload/seccomp_filter.h"
#include "target/preload/wrappers.h"

/* The C library's take any number of words. Ours name the most that a call has. */
long syscall(long number, long a, long b, long c, long d, long e, long f, long g);
int prctl(int option, long a, long b, long c, long d);
/* What glibc's headers call it on a 32-bit CPU with a 64-bit time_t. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __prctl_time64(int option, long a, long b, long c, long d) __attribute__((alias("prctl")));

int execve(const char *path, char *const *words, char *const *variables);

/* An old SDK's headers lack these. */
enum { SET_SECCOMP = 22, MODE_STRICT = 1, MODE_FILTER = 2, SET_STRICT = 0, SET_FILTER = 1 };

#if defined __NR_seccomp
#define SECCOMP_CALL __NR_seccomp
#elif defined __arm__
#define SECCOMP_CALL 383
#elif defined __i386__
#define SECCOMP_CALL 354
#elif defined __x86_64__
#define SECCOMP_CALL 317
#elif defined __powerpc__
#define SECCOMP_CALL 358
#elif defined __mips__
#define SECCOMP_CALL (__NR_Linux + (_MIPS_SIM == _ABIO32 ? 352 : _MIPS_SIM == _ABI64 ? 312 : 316))
#else
#define SECCOMP_CALL 277
#endif

enum { SYSCALL, PRCTL, WRAPPED };

static struct next_symbol next[WRAPPED];

/* The search takes a lock, so it can't wait for a call in a signal's handler or after a fork. But
 * other libraries' constructors may call before this one has run. */
__attribute__((constructor)) static void find_next(void)
{
    static const char *const names[] = {"syscall", "prctl", NULL};

    next_symbols_find(names, next);
}

/* Without a program, or with flags for the strict mode, a call only asks what the kernel has. */
static bool installs_filter(long number, long a, long b, long c)
{
    if (number == SECCOMP_CALL)
        return ((int)a == SET_STRICT && !(int)b) || ((int)a == SET_FILTER && c);
    return number == __NR_prctl && (int)a == SET_SECCOMP &&
           ((int)b == MODE_STRICT || ((int)b == MODE_FILTER && c));
}

/* `program` is 0 for the strict mode. */
static __attribute__((noinline)) void prepare_for_filter(long program)
{
    int saved_errno = errno;
    bool is_harmless = false;

    process_attach();
    if (program && process_enter()) {
        is_harmless = seccomp_filter_is_harmless((const void *)program);
        call_gate_leave();
    }
    if (!is_harmless)
        process_stop_sampling();
    errno = saved_errno;
}

/* Keeps the call before it from becoming a jump. That would store the arguments back on the stack,
 * where a caller that passed fewer has variables which another thread may just have changed. */
static long after_call(long result)
{
    __asm__ volatile("" : "+r"(result));
    return result;
}

long syscall(long number, long a, long b, long c, long d, long e, long f, long g)
{
    /* exec_wrappers.c has to hear of it. */
    if (number == __NR_execve)
        return execve((const char *)a, (char *const *)b, (char *const *)c);
    if (number == __NR_munmap || number == __NR_mremap)
        wrappers_note_unmap((uintptr_t)a, (size_t)b, (uintptr_t)__builtin_return_address(0),
                            (uintptr_t)__builtin_dwarf_cfa());
    if (!next[SYSCALL].function.start)
        find_next();
    if (installs_filter(number, a, b, c))
        prepare_for_filter(number == __NR_prctl && (int)b == MODE_STRICT ? 0 : c);
    return after_call(
        ((long (*)(long, ...))next[SYSCALL].function.start)(number, a, b, c, d, e, f, g));
}

int prctl(int option, long a, long b, long c, long d)
{
    if (!next[PRCTL].function.start)
        find_next();
    if (installs_filter(__NR_prctl, option, a, b))
        prepare_for_filter((int)a == MODE_STRICT ? 0 : b);
    return (int)after_call(((int (*)(int, ...))next[PRCTL].function.start)(option, a, b, c, d));
}
