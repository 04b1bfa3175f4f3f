/* The bytes of an input, in order: a regular file is mapped, and anything else is read. */
#pragma once

#include "host/base/buffer.h"
#include "host/base/file.h"

struct source {
    const char *name;
    int fd;
    bool mapped;
    struct mapped_file file;
    struct buffer buffer;
    const uint8_t *at, *end; /* The bytes that are ready. Those of a mapped file never move. */
    uint64_t offset;         /* Of `at`, in the input. */
    int failure;             /* The errno of a read that failed. */
};

/* The descriptor stays the caller's. */
bool source_init(struct source *source, int fd, const char *name, struct error *error);
void source_deinit(struct source *source);
/* Turns an input that is read into a mapped one, by way of a temporary file. Nothing may have been
 * skipped yet. */
bool source_spool(struct source *source, struct error *error);
/* Confines a mapped source to a part of its file, as far as the file goes. */
void source_confine(struct source *source, uint64_t offset, uint64_t size);
/* Takes a mapped file's pages in that range out of resident memory. They stay readable. */
void source_release(const struct source *source, uint64_t from, uint64_t to);

/* Tries to make `size` bytes ready, and returns how many are. */
size_t source_refill(struct source *source, size_t size);
/* Steps over bytes that need not be ready. False if the input ends first. */
bool source_skip(struct source *source, uint64_t size);

static inline size_t source_fill(struct source *source, size_t size)
{
    size_t ready = (size_t)(source->end - source->at);

    return ready >= size ? ready : source_refill(source, size);
}

/* Steps over bytes that are ready. */
static inline void source_advance(struct source *source, size_t size)
{
    source->at += size;
    source->offset += size;
}
