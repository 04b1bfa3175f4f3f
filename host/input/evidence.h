/* What a recording shows of files whose identity it doesn't hold: how much of each was mapped, and
 * where in it samples fell. It takes a pass over the recording, so it is gathered only when a file
 * of that kind has been found. */
#pragma once

#include "host/base/vec.h"
#include "host/machine/machine.h"

struct file_evidence {
    VEC(struct placement) mappings; /* Those that were hit, joined with their neighbours. */
    VEC(uint64_t) offsets;          /* In the file, of samples. A few hundred, and no two alike. */
    bool has_inode;
};

struct evidence;

/* Reads the perf.data that is open as `fd`, which must be a regular file and stays the caller's. */
struct evidence *evidence_gather(int fd, bool may_use_thread);
void evidence_destroy(struct evidence *evidence);
/* NULL if no sample fell in a file of that path. */
const struct file_evidence *evidence_of(struct evidence *evidence, const char *path);
