#include "host/base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void memory_prefer_speed(void)
{
#ifdef M_TOP_PAD
    enum { STEP = 16 << 20, SPARE_MAX = 256 << 20 };

    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, STEP);
    mallopt(M_TOP_PAD, STEP);
    mallopt(M_TRIM_THRESHOLD, SPARE_MAX);
#endif
}
