/* cases NAME [ARGUMENT...]: ways to use the heap. It aborts if a result is not what it would be
 * without a profiler. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))
/* A function that allocates, and that the compiler can't turn into a jump. */
#define SITE(name, expression) \
    KEPT void *name(void)      \
    {                          \
        last = (expression);   \
        assert(last);          \
        return last;           \
    }

enum { K = 1024, UNIT = 64 * K };

static void *volatile last;
static char **arguments;

/* uClibc-ng may be built without usleep(). */
static void rest(long microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

static void *by_posix_memalign(size_t size)
{
    void *block;

    return posix_memalign(&block, 256, size) == 0 && (uintptr_t)block % 256 == 0 ? block : NULL;
}

#define MAP(size, protection) mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

SITE(by_malloc, malloc(1 * UNIT))
SITE(by_calloc, calloc(2, UNIT))
SITE(by_realloc, realloc(by_malloc(), 3 * UNIT))
SITE(by_memalign, memalign(4096, 4 * UNIT))
SITE(by_aligned_alloc, aligned_alloc(64, 5 * UNIT))
SITE(by_posix, by_posix_memalign(6 * UNIT))
SITE(by_valloc, valloc(7 * UNIT))
SITE(by_mmap, MAP(8 * UNIT, PROT_READ | PROT_WRITE))
SITE(by_mremap, mremap(by_mmap(), 8 * UNIT, 9 * UNIT, MREMAP_MAYMOVE))
SITE(by_reservation, MAP(100 * UNIT, PROT_NONE))
SITE(for_a_moment, malloc(50 * UNIT))

/* Leaves 1 + 4 of its 8 units. */
KEPT void cut_a_mapping(void)
{
    char *mapping = by_mmap();

    assert(munmap(mapping + UNIT, 3 * UNIT) == 0);
    assert(munmap(mapping + 1, UNIT) == -1 && errno == EINVAL);
}

static void forms(void)
{
    volatile size_t too_much = SIZE_MAX - 16 * UNIT;
    FILE *file = fopen(arguments[0], "r");
    char byte;

    errno = EDOM;
    by_calloc(), by_realloc(), by_memalign(), by_aligned_alloc(), by_posix(), by_valloc();
    by_mremap(), by_reservation();
    cut_a_mapping();
    assert(!realloc(by_malloc(), too_much) && !malloc(too_much) && !calloc(too_much, 4));
    errno = EDOM;
    free(for_a_moment());
    assert(*(volatile int *)&errno == EDOM);
    /* The offset is passed in different ways on 32-bit CPUs. */
    last = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 4096);
    assert(pread(fileno(file), &byte, 1, 4096 + 100) == 1 && ((char *)last)[100] == byte);
}

/* Small blocks, of which the allocator's own inner calls must count none twice. */
SITE(small_calloc, calloc(10, 100))
SITE(small_realloc, realloc(last, 1000))
SITE(small_aligned, by_posix_memalign(1000))

static void small(void)
{
    for (int i = 0; i < 10000; i++) {
        free(small_aligned());
        small_calloc();
        free(small_realloc());
        if (i % 50 == 0)
            rest(1000);
    }
}

/* Blocks of each alignment, in the heap and in mappings of their own, among others. */
static void aligned(void)
{
    unsigned char *blocks[16] = {0};

    for (unsigned i = 0; i < 2000; i++) {
        size_t alignment = (size_t)8 << i % 11, size = 1 + i * 37 % 700 + (i % 97 ? 0 : 4 * UNIT);
        unsigned char **block = &blocks[i * 7 % 16];

        assert(!*block || **block == (unsigned char)(i - 16));
        free(i % 5 ? *block : realloc(*block, 900));
        assert((*block = memalign(alignment, size)) && (uintptr_t)*block % alignment == 0);
        memset(*block, (int)i, size);
    }
    assert(!memalign(64, SIZE_MAX - 16 * UNIT - (size_t)!last));
}

static size_t rounds_grown;

SITE(growing_buffer, realloc(last, 16 * K + 512 * ++rounds_grown))

/* One block that never stops growing by realloc(). */
static void grow(void)
{
    while (rounds_grown < 6000) {
        growing_buffer();
        if (rounds_grown % 8 == 0)
            rest(100);
    }
}

enum { THREADS = 4, HANDED = 8000 };

static void *handed[64];

KEPT void *hand_over(void *number)
{
    char name[16];

    snprintf(name, sizeof name, "hand-%d", (int)(intptr_t)number);
    prctl(PR_SET_NAME, name);
    for (unsigned i = 0; i < HANDED; i++) {
        unsigned *block = malloc(3000), *other;

        block[0] = block[700] = i;
        other = __atomic_exchange_n(&handed[i * 7 % 64], block, __ATOMIC_ACQ_REL);
        assert(!other || other[0] == other[700]);
        free(other);
        if (i % 10 == 0)
            rest(1000);
    }
    return NULL;
}

static void start_threads(pthread_t *all)
{
    for (intptr_t i = 0; i < THREADS; i++)
        assert(pthread_create(&all[i], NULL, hand_over, (void *)i) == 0);
}

static void join_threads(pthread_t *all)
{
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
    for (int i = 0; i < 64; i++)
        free(handed[i]);
}

/* Each frees blocks that the others allocated. */
static void threads(void)
{
    pthread_t all[THREADS];

    start_threads(all);
    join_threads(all);
}

SITE(before_fork, malloc(16 * UNIT))
SITE(in_child, malloc(32 * UNIT))
SITE(after_exec, malloc(48 * UNIT))

static void execed(void)
{
    after_exec();
}

/* Children free their copy of a block, allocate, and then exit or exec. */
static void forks(void)
{
    void *inherited = before_fork();
    pthread_t all[THREADS];
    int status;

    start_threads(all);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            free(inherited);
            in_child();
            if (i % 2)
                execl(arguments[0], arguments[0], "execed", NULL);
            _exit(0);
        }
        assert(wait(&status) > 0 && status == 0);
        rest(20000);
    }
    join_threads(all);
    before_fork();
    rest(1200000);
}

/* Allocates as fast as it can until the file exists, and then as much again. */
static void until(void)
{
    long rounds = 0;

    for (; access(arguments[2], F_OK) != 0; rounds++) {
        free(by_malloc());
        if (rounds == 100)
            puts("running"), fflush(stdout);
        rest(1000);
    }
    threads();
    for (int i = 0; i < 20000; i++)
        last = malloc(20000);
    if (fork() == 0)
        execl(arguments[0], arguments[0], "execed", NULL);
    assert(wait(NULL) > 0);
}

SITE(kept_small, malloc(100))
SITE(kept_large, malloc(700))

/* Many more live blocks than the table has slots, at an interval of 512 bytes. */
static void crowd(void)
{
    for (int i = 0; i < 20000; i++) {
        kept_small();
        kept_large();
        if (i % 20 == 0)
            rest(1000);
    }
}

SITE(brief_block, malloc(8000))

/* The peak is 100 units and a brief block, while the agent gets no CPU. */
static void starved(void)
{
    for (int i = 0; i < 100; i++) {
        by_malloc();
        rest(2000);
    }
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 100000; i++)
        free(brief_block());
    kill(getppid(), SIGCONT);
}

SITE(spaced_block, malloc(2000))

/* Nearly as many as the table holds at an interval of 1K. Their addresses are evenly spaced. */
static void spaced(void)
{
    for (int i = 0; i < 2000; i++) {
        spaced_block();
        if (i % 20 == 0)
            rest(1000);
    }
}

/* Each library is likely to get the addresses of the one before. */
static void plugins(void)
{
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);

        assert(library);
        last = ((void *(*)(void))dlsym(library, "enter"))();
        dlclose(library);
    }
}

KEPT void *on_thread(void *unused)
{
    (void)unused;
    last = malloc(UNIT);
    return NULL;
}

/* The main thread ends first. */
static void *outlive(void *unused)
{
    rest(300000);
    on_thread(unused);
    rest(1300000);
    on_thread(unused);
    exit(0);
}

static void orphan(void)
{
    pthread_t thread;

    by_malloc();
    pthread_create(&thread, NULL, outlive, NULL);
    pthread_exit(NULL);
}

static void on_signal(int number)
{
    (void)number;
    on_thread(NULL);
    last = NULL;
}

/* A stack of its own, right below a page that can't be read. */
static void guarded(void)
{
    char *pages = MAP(2 * UNIT, PROT_NONE);

    mprotect(pages, UNIT, PROT_READ | PROT_WRITE);
    sigaltstack(&(stack_t){.ss_sp = pages, .ss_size = UNIT}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

#define CASE(name)  \
    {               \
#name, name \
    }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(forms),   CASE(small), CASE(threads), CASE(forks),  CASE(execed),
                 CASE(until),   CASE(crowd), CASE(plugins), CASE(orphan), CASE(guarded),
                 CASE(aligned), CASE(grow),  CASE(spaced),  CASE(starved)};

    arguments = words;
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(words[1], cases[i].name) == 0) {
            cases[i].run();
            return write(1, "done\n", 5) != 5;
        }
    }
    return 2;
}
