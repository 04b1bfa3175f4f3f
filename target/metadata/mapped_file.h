/* Finds the file behind a mapping. By the time the agent looks, the process may have ended, and
 * the path may mean another file, or the same inode with other contents. */
#pragma once

#include <sys/stat.h>

#include "target/file_age.h"
#include "target/files.h"
#include "target/metadata/synthesize.h"

/* When a mapping was made, in nanoseconds before now. */
struct mapping_age {
    uint64_t least, most;
};

struct found_file {
    char path[PATH_SIZE + 32]; /* By which the agent reaches it. */
    struct stat status;
    bool is_fresh; /* It was written so lately that another write could leave the same times. */
};

enum mapped_file_result {
    MAPPED_FILE_FOUND,
    MAPPED_FILE_GONE,
    MAPPED_FILE_FORBIDDEN,
};

void mapped_file_note_fork(uint32_t process, uint32_t parent);
/* `mapping` is an MMAP2 record, whose inode is 0 if the kernel doesn't tell. */
enum mapped_file_result mapped_file_find(const struct mapping_record *mapping, const char *path,
                                         struct mapping_age age, struct found_file *file);
/* A path to the open file that outlasts its process, as in a chroot; or else `path`. It is valid
 * until the next call. */
const char *mapped_file_lasting_path(int fd, const struct stat *status, const char *path);
