#include "target/file_age.h"

#include <poll.h>
#include <sys/stat.h>

#include "target/kernel.h"

/* Files get their times from the coarse clock. That moves at ticks, and by whole ticks, so it may
 * lag by two. If the CPU that moves it is held up, another takes over after five more. */
enum { USUAL_LAG_TICKS = 2, WORST_LAG_TICKS = 8 };

static int64_t barrier; /* By CLOCK_MONOTONIC, since the time of day may be set. */
static bool has_barrier;

static int64_t nanoseconds(const struct timespec *time)
{
    return (int64_t)time->tv_sec * (int64_t)SECOND + time->tv_nsec;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return nanoseconds(&now);
}

/* Flash file systems round down to a second. */
static int64_t rounding_of(const struct timespec *time)
{
    return time->tv_nsec ? 0 : (int64_t)SECOND;
}

struct file_age file_age_of(const struct timespec *time)
{
    int64_t since = read_clock(CLOCK_REALTIME) - nanoseconds(time), rounding = rounding_of(time);
    struct timespec tick;

    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return (struct file_age){
        .since = since,
        .usual_error = rounding + USUAL_LAG_TICKS * nanoseconds(&tick),
        .worst_error = rounding + WORST_LAG_TICKS * nanoseconds(&tick),
        .is_before_barrier =
            has_barrier && since - rounding >= read_clock(CLOCK_MONOTONIC) - barrier,
    };
}

void file_age_begin_barrier(const char *command)
{
    struct stat status;

    if (stat(command, &status) == 0) {
        int64_t since = file_age_of(&status.st_ctim).since;

        if (since >= 0 && since < rounding_of(&status.st_ctim))
            poll(NULL, 0, (int)((uint32_t)((int64_t)SECOND - since) / (uint32_t)MILLISECOND) + 2);
    }
    barrier = read_clock(CLOCK_MONOTONIC);
}

void file_age_end_barrier(void)
{
    while (read_clock(CLOCK_MONOTONIC_COARSE) <= barrier)
        poll(NULL, 0, 1);
    has_barrier = true;
}
