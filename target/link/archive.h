/* What the agent may have to say again: the facts, then messages. Each entry is a type, a size of
 * two bytes and a body, which is also how the facts travel. */
#pragma once

#include "shared/stream.h"

enum { ARCHIVE_BYTES = 128 << 10, ARCHIVE_HEAD = 3 };

struct archive {
    size_t size;
    size_t facts_size;
    uint8_t bytes[ARCHIVE_BYTES];
};

extern struct archive archive;

/* The body is the two parts together. An entry that is there already isn't added again. Returns the
 * entry's offset, or 0 if the archive is full. */
size_t archive_add(unsigned type, const void *fields, size_t fields_size, const void *tail,
                   size_t tail_size);
/* Makes the last entry longer if it has this type, and else adds one. */
void archive_extend(unsigned type, const void *bytes, size_t size);

static inline size_t archive_body_size(size_t offset)
{
    return bytes_u16(archive.bytes + offset + 1, false);
}

static inline size_t archive_next(size_t offset)
{
    return offset + ARCHIVE_HEAD + archive_body_size(offset);
}
