/* A program may copy its own code to anonymous memory at the same address, to have it on huge
 * pages. To tell that from new code in an old one's place, the agent gives anonymous code a stamp
 * that is a checksum of its first bytes. */
#pragma once

#include "shared/crc32.h"
#include "shared/file_identity.h"

enum { CODE_CHECKSUM_BYTES = 256 };

/* STAMP_NONE for memory that is yet to be filled. */
static inline uint32_t code_checksum(const uint8_t bytes[static CODE_CHECKSUM_BYTES])
{
    if (memcmp(bytes, bytes + 1, CODE_CHECKSUM_BYTES - 1) == 0)
        return STAMP_NONE;
    return crc32_add(0, bytes, CODE_CHECKSUM_BYTES) | STAMP_FIRST;
}
