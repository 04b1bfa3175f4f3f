#include "host/base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/base/memory.h"

enum { FIRST_CHUNK = 1024, LARGEST_CHUNK = 1 << 20 };

struct arena_chunk {
    struct arena_chunk *older;
    uint64_t words[];
};

static char *add_chunk(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk = memory_alloc(size / 8 + 2, 8);

    chunk->older = arena->chunks;
    arena->chunks = chunk;
    return (char *)chunk->words;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size >= arena->left) {
        if (arena->chunk_size < LARGEST_CHUNK)
            arena->chunk_size = arena->chunk_size ? arena->chunk_size * 2 : FIRST_CHUNK;
        if (size > arena->chunk_size / 4)
            return add_chunk(arena, size);
        arena->next = add_chunk(arena, arena->chunk_size);
        arena->left = arena->chunk_size;
    }

    char *block = arena->next;

    size = (size + 7) & ~(size_t)7;
    arena->next += size;
    arena->left -= size;
    return block;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size + 1);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = arena_alloc(arena, size);

    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

static bool same_text(const void *value, const void *wanted)
{
    return strcmp(value, wanted) == 0;
}

const char *arena_intern(struct arena *arena, const char *text)
{
    uint64_t hash = hash_bytes(text, strlen(text));
    char *known = table_find(&arena->interned, hash, same_text, text);

    if (!known) {
        known = arena_strdup(arena, text);
        table_add(&arena->interned, hash, known);
    }
    return known;
}

void arena_deinit(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;

        arena->chunks = chunk->older;
        free(chunk);
    }
    table_deinit(&arena->interned);
    *arena = (struct arena){0};
}
