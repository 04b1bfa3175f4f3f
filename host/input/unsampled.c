#include "host/input/unsampled.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

static uint64_t key_of(const char *path, uint32_t major, uint32_t minor, uint64_t inode)
{
    return hash_mix(hash_mix(hash_bytes(path, strlen(path)), (uint64_t)major << 32 | minor), inode);
}

void mapped_inodes_add(struct mapped_inodes *inodes, const struct record *record)
{
    const struct mmap_fields *mmap = &record->mmap;

    if (mmap->executable && mmap->inode)
        table_put(&inodes->seen, key_of(mmap->path, mmap->major, mmap->minor, mmap->inode), inodes);
}

void mapped_inodes_deinit(struct mapped_inodes *inodes)
{
    table_deinit(&inodes->seen);
}

/* Our agent lists files as it meets them, and so does perf in a pipe. */
static bool lists_sampled_files(const struct recording *recording)
{
    if (recording->has_stamps || recording->storage.pipe_mode)
        return false;
    vec_each(file, &recording->files)
        if (!file->kernel && *file->path == '/')
            return true;
    return false;
}

/* Such as with an id of zeros, if perf couldn't read it. */
static bool is_listed(const struct recording *recording, const char *path)
{
    vec_each(file, &recording->files)
        if (strcmp(file->path, path) == 0)
            return true;
    return false;
}

bool unsampled_is_certain(const struct mapped_inodes *inodes, const struct recording *recording,
                          const char *recorded_path, const struct image *image)
{
    struct stat status;

    return image->build_id.size && image->path && stat(image->path, &status) == 0 &&
           status.st_mtime < recording->storage.modified &&
           table_get(&inodes->seen, key_of(recorded_path, major(status.st_dev),
                                           minor(status.st_dev), status.st_ino)) &&
           lists_sampled_files(recording) && !is_listed(recording, recorded_path);
}
