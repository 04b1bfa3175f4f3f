/* Which file each mapping of a recording is of, as far as the recording says. */
#pragma once

#include "host/perfdata/recording.h"

/* A zeroed one is empty. Paths are the cleaned ones, interned. */
struct identity_index {
    struct arena arena;
    struct table by_stamp; /* By path and stamp. */
    struct table by_path;  /* An identity with is_gone, if the path has had several files. */
    bool is_live;
    size_t files_seen, stamped_files_seen;
};

void identity_index_deinit(struct identity_index *index);
/* Takes in what the recording has gained. False if that is nothing. */
bool identity_index_update(struct identity_index *index, const struct recording *recording,
                           struct arena *paths);
/* NULL if nothing is known. */
const struct file_identity *identity_index_find(const struct identity_index *index,
                                                const char *path, uint32_t stamp);
/* Whether identity_index_update() would change anything. */
bool identity_index_is_behind(const struct identity_index *index,
                              const struct recording *recording);
