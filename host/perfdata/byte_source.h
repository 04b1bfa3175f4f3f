/* The bytes of an input, in order: a regular file is mapped, and anything else is read. */
#pragma once

#include "host/base/buffer.h"
#include "host/base/file.h"

struct byte_source {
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
bool byte_source_init(struct byte_source *source, int fd, const char *name, struct error *error);
void byte_source_deinit(struct byte_source *source);
/* Turns an input that is read into a mapped one, by way of a temporary file. Nothing may have been
 * skipped yet. */
bool byte_source_spool(struct byte_source *source, struct error *error);
/* Confines a mapped source to a part of its file, as far as the file goes. */
void byte_source_confine(struct byte_source *source, uint64_t offset, uint64_t size);
/* Takes a mapped file's pages in that range out of resident memory. They stay readable. */
void byte_source_release(const struct byte_source *source, uint64_t from, uint64_t to);

/* Tries to make `size` bytes ready, and returns how many are. */
size_t byte_source_refill(struct byte_source *source, size_t size);
/* Steps over bytes that need not be ready. False if the input ends first. */
bool byte_source_skip(struct byte_source *source, uint64_t size);

static inline size_t byte_source_fill(struct byte_source *source, size_t size)
{
    size_t ready = (size_t)(source->end - source->at);

    return ready >= size ? ready : byte_source_refill(source, size);
}

/* Steps over bytes that are ready. */
static inline void byte_source_advance(struct byte_source *source, size_t size)
{
    source->at += size;
    source->offset += size;
}
