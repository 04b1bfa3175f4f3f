/* Reads what `phost archive` has packed. An archive is untrusted: docs/archive.md has the limits.
 */
#pragma once

#include "host/perfdata/byte_source.h"
#include "host/symbols/packed_files.h"

/* Every member lies in this folder, so that tar unpacks nothing over the user's own files. */
#define ARCHIVE_FOLDER "phost-archive"

enum {
    ARCHIVE_MEMBERS_MAX = 20000,
    /* Unpacked, it may have this many bytes, and this many more for each of its own. */
    ARCHIVE_SIZE_GRACE = 64 << 20,
    ARCHIVE_EXPANSION_MAX = 100,
};

/* Whether the source begins as gzip or tar does. It takes nothing from it. */
bool archive_recognize(struct byte_source *source);
/* Reads all of the source. On success `files` has PACKED_RECORDING. Deinit it either way. */
bool archive_unpack(struct byte_source *source, struct packed_files *files, struct error *error);
