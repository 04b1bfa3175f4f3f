/* Spends its time in leaves whose callers are known. Each word on the command line runs one scene.
 * No call is a tail call unless its name says so. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif
#define LEAF(name)                           \
    FUNCTION void name(void)                 \
    {                                        \
        for (unsigned i = 0; i < spins; i++) \
            sink += i ^ __LINE__;            \
    }

/* A leaf outlasts the period of sampling at 1,000 Hz, so that every call of it is sampled. */
enum { LEAF_MILLISECONDS = 3, SCENE_MILLISECONDS = 60, SCENE_ROUNDS = 3 };
/* Room for a signal's frame with the widest vector registers. */
enum { DEEPEST_SCENE_BYTES = 16 << 10 };

static unsigned spins = 10000;
static volatile unsigned sink;
static volatile sig_atomic_t handled;
static volatile int size = 40;
static char *volatile escaped;

LEAF(in_handler)
LEAF(in_info_handler)
LEAF(in_comparison)
LEAF(at_bottom)
LEAF(in_thread)
LEAF(in_shapes)
LEAF(in_untouched)
LEAF(in_dead_end)
LEAF(in_calibration)

FUNCTION void handler(int number)
{
    in_handler();
    handled = number;
}

FUNCTION void info_handler(int number, siginfo_t *info, void *context)
{
    in_info_handler();
    handled = number + (info == context);
}

/* The signal comes at any instruction of a function that has no frame. */
FUNCTION void interrupted(void)
{
    while (!handled)
        sink++;
}

FUNCTION void signals(void)
{
    static struct sigaction actions[] = {{.sa_handler = handler},
                                         {.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO}};

    for (int i = 0; i < 2; i++) {
        sigaction(SIGALRM, &actions[i], NULL);
        handled = 0;
        ualarm(500, 0);
        interrupted();
        sink++;
    }
}

FUNCTION int compare(const void *a, const void *b)
{
    in_comparison();
    return *(const int *)a - *(const int *)b;
}

FUNCTION void sorting(void)
{
    int numbers[] = {5, 3, 8, 1, 9, 2};

    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    sink += numbers[0];
}

FUNCTION void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        at_bottom();
    sink++;
}

FUNCTION void recursion(void)
{
    descend(20);
    sink++;
}

FUNCTION void *thread_main(void *unused)
{
    for (int i = 0; i < 3; i++)
        in_thread();
    return unused;
}

FUNCTION void thread(void)
{
    pthread_t other;

    pthread_create(&other, NULL, thread_main, NULL);
    pthread_join(other, NULL);
    sink++;
}

FUNCTION void clock_reads(void)
{
    struct timespec now;

    for (unsigned i = 0; i < spins / 10; i++)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FUNCTION int with_switch(int choice)
{
    switch (choice) {
    case 1:
        return sink * 3;
    case 2:
        sink = 9;
        break;
    case 3:
        in_shapes();
        break;
    case 4:
        sink ^= 77;
        break;
    case 5:
        sink += with_switch(1);
        break;
    case 6:
        sink <<= 2;
        break;
    }
    return sink + 1;
}

FUNCTION int with_early_return(int choice)
{
    if (choice < 0)
        return 0;
    return with_switch(choice) + choice;
}

FUNCTION double with_floats(double a, double b)
{
    return a * with_early_return(3) + b;
}

FUNCTION int with_large_frame(void)
{
    char room[5000];

    memset(room, 0, sizeof room);
    escaped = room;
    return (int)with_floats(size, 2.5) + room[size];
}

FUNCTION int with_varargs(int count, ...)
{
    va_list list;
    int sum = with_large_frame();

    va_start(list, count);
    while (count--)
        sum += va_arg(list, int);
    va_end(list);
    return sum;
}

FUNCTION int with_alloca(int count)
{
    for (int i = 0; i < 2; i++) {
        escaped = alloca(count);
        sink += with_varargs(3, 1, 2, count);
    }
    return count;
}

FUNCTION void shapes(void)
{
    sink += with_alloca(size);
}

/* The kernel's copy of the stack ends within the array. */
FUNCTION void untouched(void)
{
    char room[16000];

    escaped = room;
    in_untouched();
    escaped = NULL;
}

FUNCTION void asks_kernel(void)
{
    for (unsigned i = 0; i < spins / 50; i++)
        sink += getppid();
}

FUNCTION void asks_above_alloca(void)
{
    escaped = alloca(size);
    for (unsigned i = 0; i < spins / 50; i++)
        sink += getppid();
}

/* The interrupts that come in between leave other functions' registers with the kernel. */
FUNCTION void system_calls(void)
{
    descend(1);
    asks_kernel();
    descend(2);
    asks_above_alloca();
    sink++;
}

/* The kernel copies no stack from a page that was never touched. The bottom of a frame may never be
 * written, as MIPS's argument area is not, and the stack's random start can put just that part on a
 * new page. Stale words stay, since an unwinder must not be misled by them. */
FUNCTION void touch_stack(void)
{
    volatile char *room = escaped = alloca(DEEPEST_SCENE_BYTES);

    for (int at = 0; at < DEEPEST_SCENE_BYTES; at += 1024)
        room[at] = room[at];
    escaped = NULL;
}

FUNCTION long now_milliseconds(void)
{
    return (long)(clock() / (CLOCKS_PER_SEC / 1000));
}

/* A stall can make any one run seem long, so three in a row must be. */
FUNCTION void calibrate(void)
{
    for (int long_runs = 0; long_runs < 3;) {
        long start = now_milliseconds();

        in_calibration();
        long_runs = now_milliseconds() - start > LEAF_MILLISECONDS ? long_runs + 1 : 0;
        if (!long_runs)
            spins += spins / 2;
    }
}

FUNCTION _Noreturn void dead_end(void)
{
    long end = now_milliseconds() + SCENE_MILLISECONDS;

    for (int round = 0; round < SCENE_ROUNDS || now_milliseconds() < end; round++)
        in_dead_end();
    exit(0);
}

static const struct {
    const char *name;
    void (*run)(void);
} scenes[] = {
    {"signals", signals},     {"sorting", sorting},           {"recursion", recursion},
    {"thread", thread},       {"clock_reads", clock_reads},   {"shapes", shapes},
    {"untouched", untouched}, {"system_calls", system_calls},
};

int main(int count, char **words)
{
    if (count < 2 || strcmp(words[1], "untouched") != 0)
        touch_stack();
    calibrate();
    for (int word = 1; word < count; word++) {
        for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
            long end = now_milliseconds() + SCENE_MILLISECONDS;

            if (strcmp(words[word], scenes[i].name) != 0)
                continue;
            for (int round = 0; round < SCENE_ROUNDS || now_milliseconds() < end; round++)
                scenes[i].run();
        }
    }
    dead_end();
}
