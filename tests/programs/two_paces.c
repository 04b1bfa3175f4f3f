/* Two phases. The first takes one page fault a turn and the second eight, so the period of `faults`
 * by frequency changes. Between turns come random call paths, which compress badly and so fill a
 * slow link.
 * Usage: two_paces SECONDS, the CPU time of both together. */
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define KEEP __attribute__((noinline, noipa))

enum { DEPTH = 12, PAGES = 8, PAGE_SIZE_MAX = 65536 };

static volatile unsigned sink;
static unsigned chance = 1;
static volatile char *pages;

static double cpu_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

KEEP static void first_pace(void)
{
    for (int i = 0; i < 40000; i++)
        sink += i;
    pages[0] = 1;
}

KEEP static void second_pace(void)
{
    for (int i = 0; i < 40000; i++)
        sink ^= i;
    for (int page = 0; page < PAGES; page++)
        pages[page * PAGE_SIZE_MAX] = 1;
}

KEEP static void descend(int depth)
{
    chance = chance * 1664525 + 1013904223;
    /* Each of these calls has a return address of its own. */
    switch (depth ? chance >> 30 : 4) {
    case 0:
        descend(depth - 1);
        sink += 1;
        break;
    case 1:
        descend(depth - 1);
        sink *= 3;
        break;
    case 2:
        descend(depth - 1);
        sink ^= 5;
        break;
    case 3:
        descend(depth - 1);
        sink >>= 1;
        break;
    default:
        for (int i = 0; i < 40000; i++)
            sink++;
    }
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? atof(argv[1]) : 1;
    size_t size = PAGES * PAGE_SIZE_MAX;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return 1;
    pages = memory;
    for (double now; (now = cpu_seconds()) < seconds;) {
        (now < seconds / 2 ? first_pace : second_pace)();
        descend(DEPTH);
        madvise(memory, size, MADV_DONTNEED);
    }
    return 0;
}
