/* wakeups thread|timer COUNT: how long a real-time thread takes to run once it is due, while
 * another keeps the CPU busy. That one wakes it every half millisecond, or a timer does.
 * wakeups idle COUNT: the same by a timer, with nothing else to run. */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SECOND 1000000000ULL
#define PERIOD 500000

static sem_t go;
static volatile uint64_t due;
static volatile unsigned sink;
static int by_timer;

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void *keep_busy(void *unused)
{
    for (;;) {
        for (uint64_t until = now() + PERIOD; now() < until;)
            for (unsigned i = 0; i < 2000; i++)
                sink += i;
        if (!by_timer) {
            due = now();
            sem_post(&go);
        }
    }
    return unused;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[argc - 1]);
    uint64_t total = 0;
    pthread_t thread;

    by_timer = strcmp(argv[1], "thread") != 0;
    sem_init(&go, 0, 0);
    if (strcmp(argv[1], "idle") != 0)
        pthread_create(&thread, NULL, keep_busy, NULL);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){50}) != 0)
        return 2;
    for (int i = 0; i < count; i++) {
        if (by_timer) {
            due = now() + PERIOD;
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                            &(struct timespec){due / SECOND, due % SECOND}, NULL);
        } else {
            sem_wait(&go);
        }
        total += now() - due;
    }
    printf("mean=%llu\n", (unsigned long long)(total / count));
    return 0;
}
