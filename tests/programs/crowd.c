/* crowd COUNT: two threads that spin, in functions of their own, among COUNT that sleep. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned sink;

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

__attribute__((noipa)) static void *spin_in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "spinner");
    printf("%d ready\n", gettid());
    fflush(stdout);
    for (;;)
        sink++;
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;

    for (int i = 0; count > 1 && i < atoi(words[1]); i++)
        pthread_create(&thread, NULL, sleep_on, NULL);
    pthread_create(&thread, NULL, spin_in_thread, NULL);
    for (;;)
        sink--;
}
