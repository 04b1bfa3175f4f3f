#include "host/archive/pack.h"

#include <sys/param.h>
#include <time.h>

#include "host/base/memory.h"
#include "host/input/archive.h"
#include "host/input/tar.h"

enum { WRITE_SIZE_MAX = 1 << 30 };

struct packing {
    struct archive *writer;
    const char *name;
    time_t modified;
};

static bool explain_failure(const struct packing *packing, struct error *error)
{
    int cause = tar.archive_errno(packing->writer);

    return error_set(error, "%s: %s", packing->name,
                     cause > 0 ? strerror(cause) : tar.archive_error_string(packing->writer));
}

/* It has no owner, so that it tells nothing of the desk. */
static bool write_header(const struct packing *packing, const char *name, size_t size)
{
    struct archive_entry *entry = memory_require(tar.archive_entry_new());
    char *path = memory_printf(ARCHIVE_FOLDER "/%s", name);

    tar.archive_entry_set_pathname(entry, path);
    tar.archive_entry_set_mode(entry, AE_IFREG | 0600);
    tar.archive_entry_set_size(entry, (la_int64_t)size);
    tar.archive_entry_set_mtime(entry, packing->modified, 0);

    bool ok = tar.archive_write_header(packing->writer, entry) >= ARCHIVE_WARN;

    tar.archive_entry_free(entry);
    free(path);
    return ok;
}

static bool write_member(const struct packing *packing, const struct archive_member *member,
                         struct error *error)
{
    struct mapped_file file = {member->bytes, member->size};

    if (member->path && !file_map(&file, member->path, error))
        return false;

    bool ok = write_header(packing, member->name, file.size);

    for (size_t at = 0; ok && at < file.size; at += WRITE_SIZE_MAX)
        ok = tar.archive_write_data(packing->writer, file.bytes + at,
                                    MIN(file.size - at, WRITE_SIZE_MAX)) > 0;
    if (member->path)
        file_unmap(&file);
    return ok || explain_failure(packing, error);
}

/* Full stack copies are mostly zeros, and may shrink by more than a reader allows. gzip and tar
 * ignore zeros after the end, so those make up the size. */
static bool pad(int fd, uint64_t unpacked, uint64_t *size)
{
    static const char zeros[4096];

    for (; ARCHIVE_SIZE_GRACE + *size * ARCHIVE_EXPANSION_MAX < unpacked; *size += sizeof zeros)
        if (!file_write(fd, zeros, sizeof zeros))
            return false;
    return true;
}

static bool write_all(const struct packing *packing, const struct archive_contents *contents,
                      int fd, uint64_t *size, struct error *error)
{
    struct archive *writer = packing->writer;

    if (tar.archive_write_add_filter_gzip(writer) != ARCHIVE_OK ||
        tar.archive_write_set_format_gnutar(writer) != ARCHIVE_OK ||
        tar.archive_write_set_bytes_in_last_block(writer, 1) != ARCHIVE_OK ||
        tar.archive_write_open_fd(writer, fd) != ARCHIVE_OK)
        return explain_failure(packing, error);
    vec_each(member, &contents->members)
        if (!write_member(packing, member, error))
            return false;
    if (tar.archive_write_close(writer) != ARCHIVE_OK)
        return explain_failure(packing, error);
    *size = (uint64_t)tar.archive_filter_bytes(writer, -1);
    return pad(fd, (uint64_t)tar.archive_filter_bytes(writer, 0), size) ||
           error_set(error, "%s: %m", packing->name);
}

bool archive_pack(const struct archive_contents *contents, int fd, const char *name, uint64_t *size,
                  struct error *error)
{
    if (!tar_load(error))
        return false;

    const struct packing packing = {memory_require(tar.archive_write_new()), name,
                                    contents->recorded_at ? contents->recorded_at : time(NULL)};
    bool ok = write_all(&packing, contents, fd, size, error);

    tar.archive_write_free(packing.writer);
    return ok;
}
