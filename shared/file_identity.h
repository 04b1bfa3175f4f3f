/* Which file a mapping is of. A path doesn't say: files are replaced, and containers share paths.
 *
 * The agent gives each version of a file a stamp, and puts it in the inode generation field of
 * every MMAP2 record of that version. The file's identity follows under its path and stamp. */
#pragma once

#include <stdbool.h>

#include "shared/build_id.h"
#include "shared/cursor.h"

enum {
    STAMP_NONE, /* No file, or one that the agent may not look at. */
    STAMP_GONE, /* The file was changed or out of reach by the time the agent looked. */
    STAMP_FIRST,
};

/* At most one of the three is set, and none if nothing is known. */
struct file_identity {
    struct build_id build_id;
    bool is_gone;
    uint64_t fingerprint;
};

/* An older perf pads short build-ids with zeros, so their sizes don't count. */
static inline bool identity_equals(const struct file_identity *a, const struct file_identity *b)
{
    return a->fingerprint == b->fingerprint && a->is_gone == b->is_gone &&
           memcmp(a->build_id.bytes, b->build_id.bytes, BUILD_ID_MAX) == 0;
}

static inline bool identity_is_known(const struct file_identity *identity)
{
    return identity->build_id.size || identity->fingerprint || identity->is_gone;
}

enum { IDENTITY_BYTES_MAX = 2 + BUILD_ID_MAX };

/* A known identity, as the stream and our section of perf.data hold it. Returns its end. */
uint8_t *identity_put(uint8_t *at, const struct file_identity *identity);
/* One of a kind that isn't known yet reads as none. */
struct file_identity identity_take(struct cursor *in);
