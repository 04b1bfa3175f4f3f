/* Zip files, from which Android maps libraries that are stored uncompressed. */
#pragma once

#include "shared/cursor.h"

struct zip_member {
    const char *name; /* Untrusted, and without a NUL. */
    size_t name_size;
    uint64_t offset, size; /* Of its contents. */
};

/* The stored member whose contents hold an offset of the file. */
bool zip_find_member(const uint8_t *bytes, size_t size, uint64_t offset, struct zip_member *member);
