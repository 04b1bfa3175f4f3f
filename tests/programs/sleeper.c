/* Sleeps 70 % of its time in wait_seventy and computes 30 % in work_thirty, for SECONDS. */
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline, noipa))

static volatile unsigned sink;

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

KEEP static void wait_seventy(long long nanoseconds)
{
    nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    sink++;
}

KEEP static void work_thirty(long long nanoseconds)
{
    for (long long end = now() + nanoseconds; now() < end;)
        for (int i = 0; i < 20000; i++)
            sink += i;
}

/* Each sleep makes up for what a busy machine added to the turns before it. */
int main(int argc, char **argv)
{
    long long worked = 0, slept = 0;

    while (worked + slept < (argc > 1 ? atoi(argv[1]) : 3) * 1000000000LL) {
        long long start = now();

        work_thirty(30000000);
        worked += now() - start;
        start = now();
        if (worked * 7 / 3 > slept)
            wait_seventy(worked * 7 / 3 - slept);
        slept += now() - start;
    }
    return 0;
}
