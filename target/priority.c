#include "target/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/say.h"

/* A ring holds stack copies for some 20 ms, so we must not queue behind an ordinary workload. */
enum { NICENESS = -15 };

/* musl's sched_setscheduler() does nothing. */
static bool set_policy(int fifo)
{
    const struct sched_param parameters = {.sched_priority = fifo};

    return syscall(SYS_sched_setscheduler, 0, fifo ? SCHED_FIFO : SCHED_OTHER, &parameters) == 0;
}

bool priority_is_allowed(int fifo)
{
    return !fifo || (set_policy(fifo) && set_policy(0)) ||
           say("-r %d: %m; run as root, or raise ulimit -r, outside any cgroup that forbids "
               "real-time tasks",
               fifo);
}

void priority_raise(int fifo)
{
    setpriority(PRIO_PROCESS, 0, NICENESS);
    if (fifo)
        set_policy(fifo);
}

void priority_leave_real_time(int fifo)
{
    if (fifo)
        set_policy(0);
}
