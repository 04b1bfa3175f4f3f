/* The ways out of a function, for --probe. Each line of output names a call that returned, with the
 * least and the most that it can have taken, in nanoseconds. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))

static volatile int sink;
static long long inside;
static jmp_buf way_out;
static int has_begun[2];

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

CALLED static void linger(void)
{
    long long start = now();

    usleep(1000);
    inside = now() - start;
}

/* The innermost of several calls jumps back into the outermost. */
CALLED static int jumps(int depth)
{
    if (depth == 3)
        longjmp(way_out, 1);
    if (depth > 0)
        return jumps(depth + 1) + sink;
    if (!setjmp(way_out))
        jumps(1);
    linger();
    return sink;
}

CALLED static int chooses(int choice)
{
    linger();
    switch (choice) {
    case 0:
        return sink;
    case 1:
        return sink * 7;
    case 2:
        return getpid() + sink;
    case 3:
        return sink ^ getppid();
    case 4:
        return sink = 9;
    case 5:
        return sink - 5;
    }
    return 0;
}

CALLED static int callee(int number)
{
    return sink + number;
}

CALLED static int hands_over(int number)
{
    linger();
    return number ? callee(number) : sink;
}

CALLED static int recurses(int depth)
{
    return depth ? recurses(depth - 1) + sink : 0;
}

CALLED static void *hangs(void *unused)
{
    if (write(has_begun[1], "", 1) == 1)
        pause();
    return unused;
}

CALLED static int loops_from_start(volatile int *flag)
{
    while (*flag)
        ;
    return 0;
}

/* On ARM, a Thumb caller that no search of the code would find. */
#ifdef __arm__
__attribute__((target("thumb")))
#endif
CALLED static void
measure(const char *name, int (*function)(int), int argument)
{
    long long start = now();

    function(argument);
    printf("%s %lld %lld\n", name, inside, now() - start);
}

int main(void)
{
    pthread_t thread;
    char byte;

    for (int i = 0; i < 2; i++) {
        measure("jumps", jumps, 0);
        measure("hands_over", hands_over, i);
    }
    for (int i = 0; i < 7; i++)
        measure("chooses", chooses, i);
    recurses(99);
    if (pipe(has_begun) != 0 || pthread_create(&thread, NULL, hangs, NULL) != 0 ||
        read(has_begun[0], &byte, 1) != 1)
        return 1;
    usleep(50000);
    sink = 0;
    return loops_from_start(&sink);
}
