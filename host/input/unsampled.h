/* Tells that no sample lies in a file, without reading ahead through the whole recording.
 *
 * At its end, perf lists each file that was sampled and has a build-id. So a file that has one and
 * isn't listed was not sampled, provided that the desk has the very file that perf saw. That is
 * known only of a recording made on the desk. A zeroed struct has seen no record. */
#pragma once

#include "host/perfdata/record.h"
#include "host/symbols/image.h"

struct mapped_inodes {
    struct table seen; /* Hashes of a path, a device and an inode. */
};

/* Takes an MMAP2 record. */
void mapped_inodes_add(struct mapped_inodes *inodes, const struct record *record);
void mapped_inodes_deinit(struct mapped_inodes *inodes);

/* For the image that was found for a path of which the recording has no identity. False if it can't
 * be told. */
bool unsampled_is_certain(const struct mapped_inodes *inodes, const struct recording *recording,
                          const char *recorded_path, const struct image *image);
