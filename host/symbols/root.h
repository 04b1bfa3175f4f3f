/* A folder on the desk that stands for the board's "/". */
#pragma once

#include "host/base/arena.h"

struct symfs_root {
    const char *folder; /* Without a slash at its end, so "" for the desk's own root. */
    bool modules_listed;
    struct table modules; /* Their paths within the root, by the hash of their names. */
};

/* The path on the desk of a regular file, which the caller frees; else NULL, and errno says why.
 * Symbolic links and ".." are followed as the board would, so they never lead out of the root. */
char *root_resolve(const struct symfs_root *root, const char *path);
/* Where the root keeps a module of a kernel release, or NULL. */
const char *root_find_module(struct symfs_root *root, const char *release, const char *module,
                             struct arena *arena);
/* "snd_pcm" for "/lib/modules/6.1/snd-pcm.ko.xz"; NULL if the path is no module's. */
char *module_name_of(const char *path, struct arena *arena);
