/* The members of an archive that is being read. Each is in a temporary file without a name, so a
 * member's name never reaches the file system, and nothing is left behind however phost ends.
 * A zeroed one is empty. */
#pragma once

#include "host/base/arena.h"
#include "host/base/vec.h"

/* Where an archive keeps what. Its roots are "root", "root-2" and so on. */
#define PACKED_RECORDING "perf.data"
#define PACKED_KALLSYMS "kallsyms"
#define PACKED_VMLINUX "vmlinux"
#define PACKED_SOURCES "sources"

struct packed_file {
    const char *name;
    const char *path; /* Opens it, in a child process too. */
    int fd;
};

struct packed_files {
    const char *archive_name;
    struct table by_name;
    struct arena arena;
};

/* Takes over the descriptor. A later member replaces an earlier one of the same name. */
void packed_files_add(struct packed_files *files, const char *name, int fd);
/* NULL if there is no such member. `name` is as packed_name() gives it. */
const struct packed_file *packed_files_find(const struct packed_files *files, const char *name);
bool packed_files_have_folder(const struct packed_files *files, const char *folder);
void packed_files_deinit(struct packed_files *files);

/* The member that stands for `path` in `folder`, which may be "". It has no "." or "..", and never
 * leaves the folder. The caller frees it. */
char *packed_name(const char *folder, const char *path);
/* The folder of the root with that index, from 0. */
const char *packed_root_name(unsigned index, struct arena *arena);
