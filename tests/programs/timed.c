/* Workloads that know their own times.
 *
 * - spin SECONDS: computes for that much CPU time, and prints CLOCK_MONOTONIC before and after.
 * - pulse SECONDS: computes for 1 ms in every 50, and prints its CPU time.
 * - bursts ROUNDS: under SCHED_FIFO, 80 % of its CPU time in long bursts and 20 % in short ones.
 * - naps SECONDS: four threads take many short naps and then a long one, and print their times.
 * - stuck COUNT: that many threads wait for a lock, which the main one holds as it sleeps. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noipa))
#define MILLISECOND 1000000LL

enum { NAPPERS = 4, SHORT_NAPS = 60 };

static volatile unsigned sink;
static long long nanoseconds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static long long now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline __attribute__((always_inline)) void compute(long long length)
{
    for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + length; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 5000; i++)
            sink++;
}

/* Returns how long it really took. */
static inline __attribute__((always_inline)) long long nap(long long length)
{
    long long start = now(CLOCK_MONOTONIC);

    nanosleep(&(struct timespec){0, length}, NULL);
    return now(CLOCK_MONOTONIC) - start;
}

KEEP static void long_burst(void)
{
    compute(200 * MILLISECOND);
}

KEEP static void short_burst(void)
{
    compute(5 * MILLISECOND);
}

KEEP static long long short_nap(void)
{
    return nap(MILLISECOND / 2);
}

KEEP static long long long_nap(void)
{
    return nap(70 * MILLISECOND);
}

KEEP static void spin(void)
{
    printf("%lld\n", now(CLOCK_MONOTONIC));
    compute(nanoseconds);
    printf("%lld\n", now(CLOCK_MONOTONIC));
}

static void pulse(void)
{
    for (long long end = now(CLOCK_MONOTONIC) + nanoseconds; now(CLOCK_MONOTONIC) < end;) {
        compute(MILLISECOND);
        nap(49 * MILLISECOND);
    }
    printf("%lld\n", now(CLOCK_THREAD_CPUTIME_ID));
}

KEEP static int bursts(int rounds)
{
    if (syscall(SYS_sched_setscheduler, 0, SCHED_FIFO, &(struct sched_param){.sched_priority = 50}))
        return 1;
    while (rounds--) {
        long_burst();
        for (int i = 0; i < 10; i++) {
            nap(10 * MILLISECOND);
            short_burst();
        }
        nap(10 * MILLISECOND);
    }
    return 0;
}

static void *take_naps(void *unused)
{
    long long end = now(CLOCK_MONOTONIC) + nanoseconds, in_short = 0, in_long = 0;

    while (now(CLOCK_MONOTONIC) < end) {
        for (int i = 0; i < SHORT_NAPS; i++)
            in_short += short_nap();
        in_long += long_nap();
    }
    printf("%d %lld %lld\n", gettid(), in_short, in_long);
    return unused;
}

static void naps(void)
{
    pthread_t threads[NAPPERS];

    for (int i = 0; i < NAPPERS; i++)
        pthread_create(&threads[i], NULL, take_naps, NULL);
    for (int i = 0; i < NAPPERS; i++)
        pthread_join(threads[i], NULL);
}

KEEP static void *wait_for_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    sink++;
    return unused;
}

KEEP static void stuck(int count)
{
    pthread_t thread;

    pthread_mutex_lock(&lock);
    while (count--)
        pthread_create(&thread, NULL, wait_for_lock, NULL);
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    nanoseconds = (long long)(atof(words[2]) * 1e9);
    if (strcmp(words[1], "bursts") == 0)
        return bursts(atoi(words[2]));
    if (strcmp(words[1], "spin") == 0)
        spin();
    else if (strcmp(words[1], "pulse") == 0)
        pulse();
    else if (strcmp(words[1], "naps") == 0)
        naps();
    else
        stuck(atoi(words[2]));
    return 0;
}
