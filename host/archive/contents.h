/* What goes into an archive: a recording, and every file that reading it took. */
#pragma once

#include "host/annotation/annotation.h"
#include "host/input/input.h"

struct archive_member {
    const char *name; /* Within the archive's folder. */
    const char *kind; /* For the user: "code", "debug" and so on. */
    const char *path; /* On the desk; NULL if it is in memory, */
    const void *bytes;
    uint64_t size;
};

/* A file that was hit and can't be packed. */
struct archive_gap {
    const char *path, *reason;
};

struct archive_contents {
    VEC(struct archive_member) members; /* The recording is the first. */
    VEC(struct archive_gap) gaps;
    int64_t recorded_at;
    struct table by_name; /* To the members' paths on the desk. */
    struct arena arena;
};

/* Runs the input, which must have been opened with `keeps_files` and outlive the contents. Sources
 * are added unless `sources`, which says where they are, is NULL. Deinit it even if this fails. */
bool archive_contents_init(struct archive_contents *contents, struct input *input,
                           const struct annotate_options *sources, struct error *error);
void archive_contents_deinit(struct archive_contents *contents);
