/* Memory that is freed all at once, and never moves. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

#include "host/base/error.h"
#include "host/base/table.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left, chunk_size;
    struct table interned;
};

/* Zero-filled, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
/* The copy has a NUL after it. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Equal strings give the same pointer. */
const char *arena_intern(struct arena *arena, const char *text);
void arena_deinit(struct arena *arena);
