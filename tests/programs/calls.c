/* Calls of known lengths, for --probe. Each line of output is the least and the most that a call of
 * measured() can have taken, in nanoseconds. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))

static volatile int sink;

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

CALLED static long long measured(int milliseconds)
{
    long long start = now();

    usleep(1000 * milliseconds);
    return now() - start;
}

CALLED static void nested(int depth)
{
    usleep(depth == 0 ? 1000 : 40000);
    if (depth == 0)
        nested(depth + 1);
    sink++;
}

#ifdef __arm__
CALLED static void called_from_thumb(void)
{
    sink++;
}

CALLED __attribute__((target("thumb"))) static void in_thumb(void)
{
    called_from_thumb();
    sink++;
}
#endif

CALLED static void measure(int milliseconds)
{
    long long start = now(), inside = measured(milliseconds);

    printf("%lld %lld\n", inside, now() - start);
    fflush(stdout);
}

int main(void)
{
    for (int i = 1; i <= 5; i++)
        measure(i);
    if (fork() == 0) {
        measure(6);
        return 0;
    }
    wait(NULL);
    nested(0);
#ifdef __arm__
    called_from_thumb();
    in_thumb();
#endif
    return 0;
}
