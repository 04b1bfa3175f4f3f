/* control_loop CYCLES EVERY CAUSE...: a real-time loop with a period and a deadline of 10 ms. Every
 * so many cycles it is made late by the next of the causes, each once. It prints the time at which
 * each late cycle was due, its length and its cause, as it measured them itself. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define MILLISECOND 1000000ULL
#define PERIOD (10 * MILLISECOND)
#define TOO_LONG (13 * MILLISECOND)

enum { TIMERS = 15000, STORM_NOTICE = 40, MISSES_MAX = 256 };

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER,
                       disk_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t hog_go, logger_go, flusher_go, storm_go;
static uint64_t lock_until, storm_at;
static int timers[TIMERS];
static volatile unsigned sink;

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static struct timespec to_timespec(uint64_t time)
{
    return (struct timespec){time / (1000 * MILLISECOND), time % (1000 * MILLISECOND)};
}

#define BURN_UNTIL(time)                          \
    for (uint64_t until = (time); now() < until;) \
        for (unsigned i = 0; i < 10000; i++)      \
    sink += i

static void become(const char *name, int priority)
{
    prctl(PR_SET_NAME, name);
    if (priority &&
        pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){priority}) != 0)
        exit(2);
}

static APART void encode_video(void)
{
    BURN_UNTIL(now() + TOO_LONG);
}

static APART void flush_disk(void)
{
    BURN_UNTIL(lock_until);
}

static APART void write_log(void)
{
    pthread_mutex_lock(&disk_lock);
    pthread_mutex_unlock(&disk_lock);
    sink++;
}

static void *hog(void *unused)
{
    become("hog", 60);
    while (sem_wait(&hog_go) == 0)
        encode_video();
    return unused;
}

static void *logger(void *unused)
{
    become("logger", 20);
    while (sem_wait(&logger_go) == 0) {
        pthread_mutex_lock(&state_lock);
        write_log();
        pthread_mutex_unlock(&state_lock);
    }
    return unused;
}

static void *flusher(void *unused)
{
    become("flusher", 10);
    while (sem_wait(&flusher_go) == 0) {
        pthread_mutex_lock(&disk_lock);
        sem_post(&logger_go);
        flush_disk();
        pthread_mutex_unlock(&disk_lock);
    }
    return unused;
}

/* All the timers expire in one interrupt. */
static void *storm(void *unused)
{
    become("storm", 5);
    while (sem_wait(&storm_go) == 0) {
        const struct itimerspec expiry = {.it_value = to_timespec(storm_at)};

        for (int i = 0; i < TIMERS; i++)
            timerfd_settime(timers[i], TFD_TIMER_ABSTIME, &expiry, NULL);
    }
    return unused;
}

/* While an emulated CPU is idle its clock follows the host's, whose load would make timers late. */
static void *spinner(void *unused)
{
    become("spinner", 0);
    setpriority(PRIO_PROCESS, 0, 19);
    while (!getenv("MAY_IDLE"))
        BURN_UNTIL(UINT64_MAX);
    return unused;
}

static APART void filter_input(void)
{
    BURN_UNTIL(now() + MILLISECOND);
}

static APART void update_state(void)
{
    pthread_mutex_lock(&state_lock);
    pthread_mutex_unlock(&state_lock);
    sink++;
}

static APART void solve_matrix(void)
{
    BURN_UNTIL(now() + TOO_LONG);
}

static APART void poll_sensor(void)
{
    usleep(TOO_LONG / 1000);
    sink++;
}

static APART void read_entropy(void)
{
    static char bytes[16384];
    int fd = open("/dev/urandom", O_RDONLY);

    for (uint64_t until = now() + TOO_LONG; now() < until;)
        sink += read(fd, bytes, sizeof bytes);
    close(fd);
}

/* Its pages are never given back, as that would take long too. */
static APART void grow_buffer(void)
{
    enum { SIZE = 128 << 20, PAGE = 4096 };
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    uint64_t until = now() + TOO_LONG;

    for (size_t at = 0; at < SIZE && (at % (32 * PAGE) || now() < until); at += PAGE)
        ((volatile char *)pages)[at] = 1;
}

static APART void run_cycle(const char *cause)
{
    filter_input();
    update_state();
    if (strcmp(cause, "preempted") == 0)
        sem_post(&hog_go);
    else if (strcmp(cause, "own-code") == 0)
        solve_matrix();
    else if (strcmp(cause, "sleep") == 0)
        poll_sensor();
    else if (strcmp(cause, "system-call") == 0)
        read_entropy();
    else if (strcmp(cause, "page-faults") == 0)
        grow_buffer();
    sink++;
}

static APART void await_period(uint64_t due)
{
    const struct timespec time = to_timespec(due);

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    sink++;
}

static char **causes;
static int cause_count, every;

static const char *cause_of(int cycle)
{
    return cycle && cycle % every == 0 && cycle / every <= cause_count ? causes[cycle / every - 1]
                                                                       : "none";
}

static void prepare(int cycle, uint64_t due)
{
    if (strcmp(cause_of(cycle + 1), "lock") == 0) {
        lock_until = due + PERIOD + TOO_LONG;
        sem_post(&flusher_go);
    }
    /* It begins just before a cycle is due, so that even the loop's own timer is late. */
    if (strcmp(cause_of(cycle + STORM_NOTICE), "interrupts") == 0) {
        storm_at = due + STORM_NOTICE * PERIOD - MILLISECOND / 2;
        sem_post(&storm_go);
    }
    /* The loop's own timer comes first in that interrupt, and the storm keeps it from running. */
    if (strcmp(cause_of(cycle + STORM_NOTICE), "interrupts-after-waking") == 0) {
        storm_at = due + STORM_NOTICE * PERIOD + 1;
        sem_post(&storm_go);
    }
}

static void start_helpers(void)
{
    void *(*const helpers[])(void *) = {hog, logger, flusher, storm, spinner};
    pthread_t thread;

    for (int i = 0; i < cause_count; i++) {
        if (!strstr(causes[i], "interrupts") || timers[0])
            continue;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){TIMERS + 64, TIMERS + 64});
        for (int j = 0; j < TIMERS; j++)
            timers[j] = timerfd_create(CLOCK_MONOTONIC, 0);
    }
    sem_init(&hog_go, 0, 0);
    sem_init(&logger_go, 0, 0);
    sem_init(&flusher_go, 0, 0);
    sem_init(&storm_go, 0, 0);
    for (unsigned i = 0; i < sizeof helpers / sizeof *helpers; i++)
        pthread_create(&thread, NULL, helpers[i], NULL);
    usleep(50000);
}

int main(int argc, char **argv)
{
    static struct {
        uint64_t due, length;
        int cycle;
    } misses[MISSES_MAX];
    int cycles = atoi(argv[1]), miss_count = 0;

    every = atoi(argv[2]);
    causes = argv + 3;
    cause_count = argc - 3;
    start_helpers();
    become("control", 50);

    uint64_t due = now();

    for (int cycle = 0; cycle < cycles; cycle++) {
        await_period(due += PERIOD);
        run_cycle(cause_of(cycle));

        uint64_t length = now() - due;

        if (length > PERIOD && miss_count < MISSES_MAX)
            misses[miss_count++] = (__typeof__(*misses)){due, length, cycle};
        prepare(cycle, due);
    }
    for (int i = 0; i < miss_count; i++)
        printf("miss %llu %llu %s\n", (unsigned long long)misses[i].due,
               (unsigned long long)misses[i].length, cause_of(misses[i].cycle));
    return 0;
}
