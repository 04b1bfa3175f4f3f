#include "host/input/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "host/base/memory.h"
#include "host/input/tar.h"

enum { TAR_MAGIC_OFFSET = 257, TAR_BLOCK = 512, GZIP_WINDOW = 16 + MAX_WBITS };

/* libarchive reads only the tar. Its own gzip reader checks no checksum, and unpacks one gzip
 * within another. */
struct unpacking {
    struct byte_source *source;
    struct packed_files *files;
    struct archive *reader;
    bool is_gzip, inflated_all;
    z_stream inflater;
    uint64_t limit, tar_size, members_size;
    unsigned members;
    struct error fault; /* Below the tar, if it has a text. */
    uint8_t tar_block[1 << 16], member_block[1 << 16];
};

static bool is_gzip(struct byte_source *source)
{
    return byte_source_fill(source, 2) >= 2 && source->at[0] == 0x1f && source->at[1] == 0x8b;
}

bool archive_recognize(struct byte_source *source)
{
    return is_gzip(source) || (byte_source_fill(source, TAR_BLOCK) >= TAR_BLOCK &&
                               memcmp(source->at + TAR_MAGIC_OFFSET, "ustar", 5) == 0);
}

static bool refuse_size(const struct unpacking *unpacking, struct error *error)
{
    return error_set(error,
                     "it unpacks to over %" PRIu64 " MiB, the limit for an archive of its size; "
                     "`phost archive` makes none like it",
                     unpacking->limit >> 20);
}

static bool inflate_block(struct unpacking *unpacking)
{
    struct byte_source *source = unpacking->source;
    z_stream *inflater = &unpacking->inflater;

    inflater->next_out = unpacking->tar_block;
    inflater->avail_out = sizeof unpacking->tar_block;
    while (inflater->avail_out && !unpacking->inflated_all) {
        inflater->next_in = (uint8_t *)source->at;
        inflater->avail_in = MIN(byte_source_fill(source, 1), INT32_MAX);

        int status = inflate(inflater, Z_NO_FLUSH);

        byte_source_advance(source, (size_t)(inflater->next_in - source->at));
        memory_require(status == Z_MEM_ERROR ? NULL : inflater);
        if (status == Z_STREAM_END && is_gzip(source))
            inflateReset(inflater);
        else if (status == Z_STREAM_END)
            unpacking->inflated_all = true;
        else if (status != Z_OK)
            return error_set(&unpacking->fault, "it is %s; copy it again",
                             status == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    unpacking->tar_size += sizeof unpacking->tar_block - inflater->avail_out;
    return unpacking->tar_size <= unpacking->limit || refuse_size(unpacking, &unpacking->fault);
}

static la_ssize_t read_tar(struct archive *reader, void *context, const void **bytes)
{
    struct unpacking *unpacking = context;
    struct byte_source *source = unpacking->source;

    (void)reader;
    if (unpacking->is_gzip) {
        *bytes = unpacking->tar_block;
        return inflate_block(unpacking)
                   ? (la_ssize_t)(sizeof unpacking->tar_block - unpacking->inflater.avail_out)
                   : -1;
    }

    size_t size = byte_source_fill(source, 1);

    *bytes = source->at;
    byte_source_advance(source, size);
    return (la_ssize_t)size;
}

static bool explain_failure(const struct unpacking *unpacking, struct error *error)
{
    if (*unpacking->fault.text)
        return error_set(error, "%s", unpacking->fault.text);
    if (!unpacking->members)
        return error_set(error, "not a recording, and no archive of one; if it is a compressed "
                                "perf.data or capture, pipe it through zcat");
    return error_set(error, "it is damaged (%s); copy it again",
                     tar.archive_error_string(unpacking->reader) ?: "no cause is known");
}

static bool leads_outside(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "..")); dots += 2)
        if ((dots == path || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
            return true;
    return *path == '/';
}

static bool check_member(struct unpacking *unpacking, struct archive_entry *entry,
                         struct error *error)
{
    const char *path = tar.archive_entry_pathname(entry);
    unsigned type = tar.archive_entry_filetype(entry);
    uint64_t size = (uint64_t)tar.archive_entry_size(entry);

    if (++unpacking->members > ARCHIVE_MEMBERS_MAX)
        return error_set(error, "it has over %d members, which is the limit", ARCHIVE_MEMBERS_MAX);
    if (!path || leads_outside(path))
        return error_set(error, "its member '%.200s' leads outside it, so it is refused",
                         path ?: "");
    if ((type != AE_IFREG && type != AE_IFDIR) || tar.archive_entry_hardlink(entry))
        return error_set(error, "its member '%.200s' is a link or a device, so it is refused",
                         path);
    /* A sparse member is larger than its part of the tar. */
    if (size > unpacking->limit - unpacking->members_size)
        return refuse_size(unpacking, error);
    unpacking->members_size += size;
    return true;
}

static bool copy_member(struct unpacking *unpacking, uint64_t left, int fd, struct error *error)
{
    while (left) {
        la_ssize_t size = tar.archive_read_data(unpacking->reader, unpacking->member_block,
                                                MIN(left, sizeof unpacking->member_block));

        if (size < 0)
            return explain_failure(unpacking, error);
        if (!size)
            break;
        if (!file_write(fd, unpacking->member_block, (size_t)size))
            return error_set(error, "unpacking it: %m; set TMPDIR to a folder with room");
        left -= (uint64_t)size;
    }
    return true;
}

static bool take_member(struct unpacking *unpacking, struct archive_entry *entry,
                        struct error *error)
{
    static const char top[] = ARCHIVE_FOLDER "/";

    if (!check_member(unpacking, entry, error))
        return false;
    if (tar.archive_entry_filetype(entry) == AE_IFDIR)
        return true;

    int fd = file_temporary(error);

    if (fd < 0)
        return false;

    char *name = packed_name("", tar.archive_entry_pathname(entry));
    const struct timespec modified = {.tv_sec = tar.archive_entry_mtime(entry)};

    packed_files_add(unpacking->files, name + (strncmp(name, top, strlen(top)) ? 0 : strlen(top)),
                     fd);
    free(name);
    if (!copy_member(unpacking, (uint64_t)tar.archive_entry_size(entry), fd, error))
        return false;
    futimens(fd, (const struct timespec[]){modified, modified});
    lseek(fd, 0, SEEK_SET);
    return true;
}

static bool take_members(struct unpacking *unpacking, struct error *error)
{
    struct archive_entry *entry;
    int status;

    tar.archive_read_support_format_tar(unpacking->reader);
    if (tar.archive_read_open(unpacking->reader, unpacking, NULL, read_tar, NULL) != ARCHIVE_OK)
        return explain_failure(unpacking, error);
    /* The warning is of a name that isn't in this locale's encoding. */
    while ((status = tar.archive_read_next_header(unpacking->reader, &entry)) != ARCHIVE_EOF) {
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return explain_failure(unpacking, error);
        if (!take_member(unpacking, entry, error))
            return false;
    }
    /* The checksum comes last. */
    while (unpacking->is_gzip && !unpacking->inflated_all)
        if (!inflate_block(unpacking))
            return explain_failure(unpacking, error);
    return packed_files_find(unpacking->files, PACKED_RECORDING) ||
           error_set(error, "not a recording, and no archive of one: it holds no " PACKED_RECORDING
                            "; make one with `phost archive`");
}

/* Each member takes a descriptor. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, (rlim_t)3 * ARCHIVE_MEMBERS_MAX));
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool archive_unpack(struct byte_source *source, struct packed_files *files, struct error *error)
{
    /* Its size must be known, for the limit. */
    if (!tar_load(error) || !byte_source_spool(source, error))
        return false;

    struct unpacking *unpacking = memory_alloc(1, sizeof *unpacking);

    files->archive_name = source->name;
    unpacking->source = source;
    unpacking->files = files;
    unpacking->is_gzip = is_gzip(source);
    unpacking->limit = ARCHIVE_SIZE_GRACE + (uint64_t)source->file.size * ARCHIVE_EXPANSION_MAX;
    unpacking->reader = memory_require(tar.archive_read_new());
    memory_require(inflateInit2(&unpacking->inflater, GZIP_WINDOW) == Z_OK ? unpacking : NULL);
    raise_file_limit();

    bool ok = take_members(unpacking, error) || error_prefix(error, "%s", source->name);

    tar.archive_read_free(unpacking->reader);
    inflateEnd(&unpacking->inflater);
    free(unpacking);
    return ok;
}
