#include "target/kernel.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int open_event(const struct perf_event_attr *attr, int task, int cpu, int group)
{
    /* With E2BIG the kernel writes its own size into the attributes. */
    struct perf_event_attr copy = *attr;

    copy.size = sizeof copy;
    return (int)syscall(SYS_perf_event_open, &copy, task, cpu, group, 0UL);
}

/* musl's ioctl() brings along tables for 32-bit times, which these requests don't have. */
static int control(int event, unsigned request, long argument)
{
    return (int)syscall(SYS_ioctl, event, request, argument);
}

static void *map_ring(int event, size_t size)
{
    /* Only in a writable ring does the kernel keep from overwriting what is unread. */
    void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

    return ring == MAP_FAILED ? NULL : ring;
}

static int open_file(const char *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

static int private_tracefs(void)
{
    int root = -1;
#ifdef SYS_fsopen
    enum { CREATE_FILE_SYSTEM = 6 }; /* FSCONFIG_CMD_CREATE */
    int context = (int)syscall(SYS_fsopen, "tracefs", 0);

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, CREATE_FILE_SYSTEM, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, 1 /* FSMOUNT_CLOEXEC */, 0);
    close(context);
#endif
    return root;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static uint64_t own_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void kernel_allow_tracers_below(int process)
{
    enum { SET_PTRACER = 0x59616d61 };

    syscall(SYS_prctl, SET_PTRACER, (long)process, 0L, 0L, 0L);
}

struct kernel kernel = {
    open_event, control, read, map_ring, munmap, open_file, private_tracefs, now, own_time,
};
