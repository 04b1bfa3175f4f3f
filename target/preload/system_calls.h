/* Every system call that the library makes, for those who check a seccomp filter against them. */
#pragma once

#include <asm/unistd.h>

#ifdef __NR_mmap2
#define MMAP_CALL __NR_mmap2
#else
#define MMAP_CALL __NR_mmap
#endif

#ifdef __NR_clock_gettime64
#define CLOCK_CALLS __NR_clock_gettime, __NR_clock_gettime64
#else
#define CLOCK_CALLS __NR_clock_gettime
#endif

#define LIBRARY_CALLS                                                                             \
    __NR_getpid, __NR_gettid, __NR_prctl, __NR_rt_sigprocmask, __NR_kill, __NR_openat, __NR_read, \
        __NR_readlinkat, __NR_lseek, __NR_close, __NR_madvise, __NR_munmap, __NR_nanosleep,       \
        MMAP_CALL, CLOCK_CALLS
