/* A folder on the desk that stands for the board's "/". */
#pragma once

#include "host/symbols/packed_files.h"

struct symfs_root {
    const char *folder; /* Without a slash at its end, so "" for the desk's own root. */
    /* For a root in an archive, whose `folder` is only for messages. */
    const struct packed_files *packed;
    const char *packed_folder;
    bool is_quiet; /* The user didn't name it, so a wrong file in it is worth no notice. */
    bool modules_listed;
    struct table modules; /* Their paths within the root, by the hash of their names. */
};

/* The path on the desk of a regular file, which the caller frees; else NULL, and errno says why.
 * Symbolic links and ".." are followed as the board would, so they never lead out of the root. */
char *root_resolve(const struct symfs_root *root, const char *path);
/* Where the root keeps a module of a kernel release, or NULL. */
const char *root_find_module(struct symfs_root *root, const char *release, const char *module,
                             struct arena *arena);
/* Where a root in an archive keeps a module that was recorded without a path. */
const char *root_packed_module(const char *release, const char *module, struct arena *arena);
/* "snd_pcm" for "/lib/modules/6.1/snd-pcm.ko.xz"; NULL if the path is no module's. */
char *module_name_of(const char *path, struct arena *arena);
