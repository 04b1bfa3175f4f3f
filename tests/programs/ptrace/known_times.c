/* known_times SCENE MILLISECONDS: each function named in_* takes that long, or the part of it that
 * its comment gives. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
/* Computes for this many microseconds of the thread's own time. */
#define SPIN(length)                                                                  \
    for (long long end = cpu_time() + (length); cpu_time() < end;)                    \
        for (unsigned i = 0, count = (length) > 5000 ? 100000 : 5000; i < count; i++) \
    sink = sink * sink + i

static volatile unsigned sink;
static long long length;
static char **arguments;

static long long read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

static long long cpu_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

KEEP static void *in_thread(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    SPIN(length);
    return unused;
}

/* A quarter, in short bursts. */
KEEP static void *in_bursts(void *unused)
{
    while (cpu_time() < length / 4) {
        SPIN(1000);
        usleep(rand() % 3000);
    }
    return unused;
}

KEEP static void in_child(void)
{
    SPIN(length);
}

KEEP static void in_new_program(void)
{
    SPIN(length);
}

KEEP static void in_daemon(void)
{
    SPIN(length);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* All at once, among threads that do nothing. */
static void family(void)
{
    pthread_t busy, bursting, other;
    int alive[2];
    char byte;

    if (pipe(alive) != 0)
        exit(1);
    if (fork() == 0) {
        in_child();
        execl(arguments[0], arguments[0], "new_program", arguments[2], NULL);
    }
    if (fork() == 0) {
        if (fork() == 0 && setsid() > 0)
            in_daemon();
        _exit(0);
    }
    close(alive[1]);
    for (int i = 0; i < 40; i++)
        pthread_create(&other, NULL, idle, NULL);
    pthread_create(&busy, NULL, in_thread, NULL);
    pthread_create(&bursting, NULL, in_bursts, NULL);
    pthread_join(busy, NULL);
    pthread_join(bursting, NULL);
    exit((int)read(alive[0], &byte, 1));
}

KEEP static void in_program(void)
{
    SPIN(length);
}

KEEP static void in_kernel(void)
{
    static char block[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);

    for (long long end = cpu_time() + length; cpu_time() < end;)
        sink += (unsigned)read(zeros, block, sizeof block);
}

static void halves(void)
{
    in_program();
    in_kernel();
}

/* These two wait at the same depth, in the same call. */
KEEP static void in_sleep(void)
{
    usleep((useconds_t)length / 4);
    sink++;
}

KEEP static void in_other_sleep(void)
{
    usleep((useconds_t)length / 4);
    sink--;
}

KEEP static void in_event_loop(int epoll)
{
    struct epoll_event event;

    if (epoll_wait(epoll, &event, 1, (int)length / 4000) != 0)
        exit(1);
}

KEEP static void in_work(void)
{
    SPIN(length / 4);
}

/* Prints how long each took, which a busy machine lengthens. */
static void waits(void)
{
    long long took[3] = {0}, at = read_clock(CLOCK_MONOTONIC), now;
    int epoll = epoll_create(1);

    for (int i = 0; i < 16; i++, at = now) {
        if (i % 4 == 0)
            in_sleep();
        else if (i % 4 == 1)
            in_other_sleep();
        else if (i % 4 == 2)
            in_event_loop(epoll);
        else
            in_work();
        now = read_clock(CLOCK_MONOTONIC);
        if (i % 4 < 3)
            took[i % 4] += now - at;
    }
    printf("in_sleep=%lld in_other_sleep=%lld in_event_loop=%lld\n", took[0], took[1], took[2]);
}

/* A fixed amount of work, which takes about that long at 500 MIPS. */
static void steps(void)
{
    for (unsigned left = (unsigned)length * 80; left > 0; left--)
        sink = sink * sink + left;
}

/* Each library after the length is loaded where the last one was, and its spin() is called. */
static void plugins(void)
{
    for (char **path = arguments + 3; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        void (*spin)(void) = (void (*)(void))dlsym(library, "spin");

        for (long long end = cpu_time() + length; cpu_time() < end;)
            spin();
        dlclose(library);
    }
}

static void take_faults(void)
{
    enum { SIZE = 64 << 12 };
    char *pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (long long end = cpu_time() + length; cpu_time() < end;) {
        memset(pages, 1, SIZE);
        madvise(pages, SIZE, MADV_DONTNEED);
    }
    munmap(pages, SIZE);
}

KEEP static void in_first_plugin(void)
{
    take_faults();
    sink++;
}

KEEP static void in_second_plugin(void)
{
    take_faults();
    sink--;
}

/* Two take turns there as callers, of code that takes page faults all the time. */
static void call_back_in_turns(int pauses)
{
    for (int turn = 0; turn < 20; turn++) {
        void *library = dlopen(arguments[3 + turn % 2], RTLD_NOW);
        void (*call)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(library, "call");

        call(turn % 2 ? in_second_plugin : in_first_plugin);
        dlclose(library);
        while (pauses && cpu_time() < (turn + 1) * pauses * length)
            take_faults();
    }
}

static void plugins_that_call_back(void)
{
    call_back_in_turns(0);
}

/* Their place is empty for most of the time. */
static void plugins_far_apart(void)
{
    call_back_in_turns(10);
}

static void *in_brief_life(void *unused)
{
    SPIN(300);
    return unused;
}

/* These two use that long in all, in lives that are shorter than a period. */
static void brief_threads(void)
{
    pthread_t thread;

    while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < length) {
        pthread_create(&thread, NULL, in_brief_life, NULL);
        pthread_join(thread, NULL);
    }
}

static void brief_children(void)
{
    struct rusage usage;

    for (long long used = 0; cpu_time() + used < length;) {
        if (fork() == 0)
            _exit(in_brief_life(NULL) != NULL);
        wait3(NULL, 0, &usage);
        used += usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
    }
}

/* Starts a daemon once the tracer has come, whose parent ends at once. */
static void late_daemon(void)
{
    int alive[2];
    char byte;

    if (read(STDIN_FILENO, &byte, 1) != 1 || pipe(alive) != 0)
        exit(1);
    if (fork() == 0) {
        if (fork() == 0 && setsid() > 0)
            in_daemon();
        _exit(0);
    }
    close(alive[1]);
    exit((int)read(alive[0], &byte, 1));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"family", family},
                  {"new_program", in_new_program},
                  {"halves", halves},
                  {"waits", waits},
                  {"steps", steps},
                  {"plugins", plugins},
                  {"callbacks", plugins_that_call_back},
                  {"rare_callbacks", plugins_far_apart},
                  {"brief_threads", brief_threads},
                  {"brief_children", brief_children},
                  {"late_daemon", late_daemon}};

    arguments = words;
    for (size_t i = 0; count >= 3 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            length = atoi(words[2]) * 1000LL;
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
