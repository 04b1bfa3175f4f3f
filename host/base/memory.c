#include "host/base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *memory_require(void *block)
{
    static pthread_mutex_t exiting = PTHREAD_MUTEX_INITIALIZER;

    if (!block) {
        pthread_mutex_lock(&exiting); /* Only one thread may call exit(). */
        notice("out of memory; free some, or raise the limit that `ulimit -v` shows");
        exit(1);
    }
    return block;
}

void *memory_alloc(size_t count, size_t size)
{
    return memory_require(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return memory_require(reallocarray(block, count ? count : 1, size ? size : 1));
}

char *memory_strdup(const char *text)
{
    return memory_require(strdup(text));
}

char *memory_printf(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_require(length < 0 ? NULL : text);
}

#ifdef M_TOP_PAD
enum { HEAP_STEP = 16 << 20, HEAP_SPARE_MAX = 256 << 20 };
enum { HUGE_PAGE_SIZE = 2 << 20, HUGE_HEAP_SIZE = 96 << 20 };

/* Asks for huge pages in the part of the heap that will be used next. That spares thousands of page
 * faults, and most misses of the TLB. What is never touched costs no memory. */
static void reserve_huge_pages(void)
{
    char *start = sbrk(0);

    mallopt(M_TOP_PAD, HUGE_HEAP_SIZE);

    /* More than the heap has to spare, so that it grows. */
    void *volatile block = malloc(HUGE_PAGE_SIZE);
    char *end = sbrk(0);

    start += -(uintptr_t)start % HUGE_PAGE_SIZE;
    if (start < end)
        madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
    free(block);
}

void memory_prefer_speed(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, HEAP_SPARE_MAX);
    reserve_huge_pages();
    mallopt(M_TOP_PAD, HEAP_STEP);
}
#else
void memory_prefer_speed(void)
{
}
#endif
