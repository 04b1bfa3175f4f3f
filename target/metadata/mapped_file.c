#include "target/metadata/mapped_file.h"

#include <errno.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "target/metadata/proc_maps.h"
#include "target/sources/sources.h"

enum { PARENT_SLOTS = 256 };

/* On these, stat() and a mapping give different devices, and on an overlay different inodes. */
#define OVERLAY_MAGIC 0x794c7630U
#define BTRFS_MAGIC 0x9123683eU

/* How much of a mapping a file has to match. Each is enough for the ones before it. */
enum file_match { MATCH_NOTHING, MATCH_PATH, MATCH_INODE, MATCH_DEVICE_AND_INODE };

static struct {
    uint32_t process, parent;
} parents[PARENT_SLOTS];

void mapped_file_note_fork(uint32_t process, uint32_t parent)
{
    parents[process % PARENT_SLOTS].process = process;
    parents[process % PARENT_SLOTS].parent = parent;
}

static enum file_match match_of(const struct mapping_record *mapping, struct found_file *file)
{
    const struct stat *status = &file->status;
    struct statfs system;
    bool same_inode;

    /* Opening a device that some program has mapped could do anything. */
    if (stat(file->path, &file->status) != 0 || !S_ISREG(status->st_mode))
        return MATCH_NOTHING;
    if (!mapping->inode)
        return MATCH_INODE;
    /* An overlay may put its layer's number in the high bits. */
    same_inode = (uint32_t)status->st_ino == (uint32_t)mapping->inode;
    if (same_inode && status->st_dev == makedev(mapping->major, mapping->minor))
        return MATCH_DEVICE_AND_INODE;
    if (statfs(file->path, &system) != 0 ||
        ((uint32_t)system.f_type != OVERLAY_MAGIC && (uint32_t)system.f_type != BTRFS_MAGIC))
        return MATCH_NOTHING;
    return same_inode ? MATCH_INODE : MATCH_PATH;
}

static enum file_match try_path(const struct mapping_record *mapping, struct found_file *file,
                                const char *format, ...) SAY_FORMAT(3);
static enum file_match try_path(const struct mapping_record *mapping, struct found_file *file,
                                const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(file->path, sizeof file->path, format, arguments);
    va_end(arguments);
    return match_of(mapping, file);
}

static bool has_root(uint32_t process)
{
    char path[32];
    struct stat status;

    return stat(say_into(path, sizeof path, "/proc/%u/root", process), &status) == 0;
}

/* The weaker the match, the surer it must be that the path is looked up as the process would. */
static enum file_match locate(const struct mapping_record *mapping, const char *path,
                              struct found_file *file)
{
    static const char *const links[] = {"/proc/%u/map_files/%llx-%llx", "/proc/%u/exe"};
    unsigned long long start = mapping->start, end = start + mapping->size;
    uint32_t process = mapping->process, slot = process % PARENT_SLOTS;
    enum file_match match = try_path(mapping, file, "%s", path);

    if (match == MATCH_DEVICE_AND_INODE)
        return match;
    if (has_root(process)) {
        match = try_path(mapping, file, "/proc/%u/root%s", process, path);
        for (unsigned i = 0; i < 2 && mapping->inode && match == MATCH_NOTHING; i++) {
            match = try_path(mapping, file, links[i], process, start, end);
            match = match >= MATCH_INODE ? match : MATCH_NOTHING;
        }
        if (match != MATCH_NOTHING)
            return match;
    }
    if (parents[slot].process == process &&
        (match = try_path(mapping, file, "/proc/%u/root%s", parents[slot].parent, path)) >=
            MATCH_INODE)
        return match;
    match = try_path(mapping, file, "%s", path);
    return match >= MATCH_INODE ? match : MATCH_NOTHING;
}

static bool is_still_mapped(const struct mapping_record *mapping, const char *path)
{
    struct reader maps = {0};
    struct mapping_record found;
    bool is_there = false;
    char *line;

    reader_open(&maps, "/proc/%u/maps", mapping->thread);
    while (!is_there && (line = reader_line(&maps))) {
        const char *name = proc_maps_parse(line, &found);

        is_there = name && found.start - mapping->start < mapping->size &&
                   (strcmp(name, path) == 0 || (found.inode && found.inode == mapping->inode));
    }
    reader_close(&maps);
    return is_there;
}

enum mapped_file_result mapped_file_find(const struct mapping_record *mapping, const char *path,
                                         struct mapping_age age, struct found_file *file)
{
    const struct stat *status = &file->status;
    struct file_age change;

    if (locate(mapping, path, file) == MATCH_NOTHING)
        return errno == EACCES ? MAPPED_FILE_FORBIDDEN : MAPPED_FILE_GONE;
    /* Deleting a file sets its ctime too, and leaves its contents. */
    change = file_age_of(status->st_nlink ? &status->st_ctim : &status->st_mtim);

    /* On a board with no clock, the files of its image are from the future. */
    bool is_old = change.is_before_barrier || change.since < 0;

    file->is_fresh = !is_old && change.since < change.worst_error;
    if (is_old || change.since - change.worst_error >= (int64_t)age.most)
        return MAPPED_FILE_FOUND;
    /* The write may have come just before the mapping, or just after it. Nobody writes a file that
     * is still in use. A mapping from /proc has no age. */
    if (!age.most || (change.since >= (int64_t)age.least && is_still_mapped(mapping, path) &&
                      !sources_map_again(mapping)))
        return MAPPED_FILE_FOUND;
    return MAPPED_FILE_GONE;
}

const char *mapped_file_lasting_path(int fd, const struct stat *status, const char *path)
{
    static char lasting[PATH_SIZE];
    char link[32];
    struct stat there;
    ssize_t size;

    if (strncmp(path, "/proc/", 6) != 0)
        return path;
    size =
        readlink(say_into(link, sizeof link, "/proc/self/fd/%d", fd), lasting, sizeof lasting - 1);
    lasting[size < 0 ? 0 : size] = '\0';
    return stat(lasting, &there) == 0 && there.st_dev == status->st_dev &&
                   there.st_ino == status->st_ino
               ? lasting
               : path;
}
