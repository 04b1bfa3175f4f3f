/* Heap allocation that never returns NULL. Without memory phost says so and exits with status 1;
 * whatever must be undone then, such as a terminal's mode, is registered with atexit(). */
#pragma once

#include <stddef.h>

#include "host/base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zero-filled. */
void *memory_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_strdup(const char *text) __attribute__((returns_nonnull));
char *memory_printf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
/* For the result of a library's allocator: returns `block` unless it is NULL. */
void *memory_require(void *block) __attribute__((returns_nonnull));

/* For a process that is about to build large tables, and ends soon after. Where the C library lets
 * it, all threads then share one heap, which grows in large steps, has huge pages and reuses
 * them. */
void memory_prefer_speed(void);
