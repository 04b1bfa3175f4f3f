#include "target/file_age.h"

#include <sys/stat.h>

#include "target/kernel.h"

static int64_t nanoseconds(const struct timespec *time)
{
    return (int64_t)time->tv_sec * (int64_t)SECOND + time->tv_nsec;
}

struct file_age file_age_of(const struct timespec *time)
{
    struct timespec now, tick;

    clock_gettime(CLOCK_REALTIME, &now);
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    /* A file's time is rounded down: to the kernel's tick, or on flash file systems to a second. */
    return (struct file_age){nanoseconds(&now) - nanoseconds(time),
                             time->tv_nsec ? nanoseconds(&tick) : (int64_t)SECOND};
}

void file_age_wait_until_distinct(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return;

    struct file_age age = file_age_of(&status.st_ctim);

    if (age.since > 0 && age.since < age.precision)
        nanosleep(&(struct timespec){.tv_nsec = (long)(age.precision - age.since)}, NULL);
}
