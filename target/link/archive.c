#include "target/link/archive.h"

struct archive archive;
static size_t last;

size_t archive_add(unsigned type, const void *fields, size_t fields_size, const void *tail,
                   size_t tail_size)
{
    size_t size = fields_size + tail_size;
    uint8_t *entry = archive.bytes + archive.size;

    if (size > UINT16_MAX || archive.size + ARCHIVE_HEAD + size > ARCHIVE_BYTES)
        return 0;
    entry[0] = (uint8_t)type;
    bytes_store(entry + 1, size, 2, false);
    memcpy(mempcpy(entry + ARCHIVE_HEAD, fields, fields_size), tail, tail_size);
    for (size_t at = archive.facts_size; at && at < archive.size; at = archive_next(at))
        if (memcmp(archive.bytes + at, entry, ARCHIVE_HEAD + size) == 0)
            return at;
    last = archive.size;
    archive.size = archive_next(last);
    return last;
}

void archive_extend(unsigned type, const void *bytes, size_t size)
{
    size_t longer = archive_body_size(last) + size;

    if (archive.bytes[last] != type || longer > UINT16_MAX || archive.size + size > ARCHIVE_BYTES) {
        archive_add(type, bytes, size, "", 0);
        return;
    }
    memcpy(archive.bytes + archive.size, bytes, size);
    bytes_store(archive.bytes + last + 1, longer, 2, false);
    archive.size += size;
}
