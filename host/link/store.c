#include "host/link/store.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/base/memory.h"

enum { CLAIM_STEP = 1 << 16 };

static const struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

static bool check_name(const char *output, struct error *error)
{
    struct stat status;

    if (!*output || strcmp(output, "-") == 0 ||
        (stat(output, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_set(error, "'%s' is not a regular file; give -o one to write perf.data to",
                         output);
    return true;
}

static bool refuse_taken(const char *output, struct error *error)
{
    return error_set(error, "%s: another phost is writing it; choose another -o", output);
}

static bool check_temporary(const char *path, const char *output, struct error *error)
{
    struct flock lock = whole_file;
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return errno == ENOENT || error_set(error, "%s: %m", path);

    bool is_taken = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    close(fd);
    return !is_taken || refuse_taken(output, error);
}

bool store_check(const char *output, struct error *error)
{
    if (!output || strcmp(output, "/dev/null") == 0)
        return true;

    char *temporary = memory_printf("%s.tmp", output);
    bool ok = check_name(output, error) && check_temporary(temporary, output, error) &&
              (access(dirname(temporary), W_OK | X_OK) == 0 || error_set(error, "%s: %m", output));

    free(temporary);
    return ok;
}

static bool is_named(int fd, const char *path)
{
    struct stat opened, named;

    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

bool store_init(struct store *store, const char *output, struct error *error)
{
    *store = (struct store){.output = output,
                            .part = memory_printf("%s.part", output),
                            .temporary = memory_printf("%s.tmp", output),
                            .part_fd = -1,
                            .temporary_fd = -1};
    if (!check_name(output, error))
        return false;

    int fd = open(store->temporary, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return error_set(error, "%s: %m", output);
    /* If its last holder renamed it before we had the lock, this is that one's finished OUTPUT. */
    if ((fcntl(fd, F_OFD_SETLK, &whole_file) < 0 && errno == EAGAIN) ||
        !is_named(fd, store->temporary)) {
        close(fd);
        return refuse_taken(output, error);
    }
    store->temporary_fd = fd;
    fchmod(fd, 0600); /* It may have been there already. */
    return ftruncate(fd, 0) == 0 || error_set(error, "%s: %m", store->temporary);
}

void store_deinit(struct store *store)
{
    if (store->temporary_fd >= 0) {
        unlink(store->temporary);
        close(store->temporary_fd);
    }
    if (store->part_fd >= 0)
        close(store->part_fd);
    free(store->part);
    free(store->temporary);
    vec_deinit(&store->pending);
}

static bool keep_as_old(const char *path, struct error *error)
{
    char *old = memory_printf("%s.old", path);
    bool ok = rename(path, old) == 0 || errno == ENOENT || error_set(error, "%s: %m", old);

    free(old);
    return ok;
}

static bool note_stream(void *context, const struct packet *packet, struct error *error)
{
    (void)error;
    *(uint16_t *)context = packet->header.stream;
    return false;
}

/* It is a capture file, so it has the lock that keeps an agent out of one. */
static int open_part(const struct store *store, int flags)
{
    int fd = open(store->part, flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd >= 0)
        flock(fd, LOCK_EX | LOCK_NB);
    return fd;
}

bool store_begin(struct store *store, uint16_t stream, packet_take_fn *replay, void *context,
                 struct error *error)
{
    uint16_t earlier = 0;

    store->part_fd = open_part(store, 0);
    if (store->part_fd >= 0) {
        capture_read(store->part_fd, store->part, NULL, 0, note_stream, &earlier, error);
        lseek(store->part_fd, 0, SEEK_SET);
        if (earlier == stream)
            return capture_read(store->part_fd, store->part, NULL, 0, replay, context, error);
        close(store->part_fd);
        store->part_fd = -1;
        if (!keep_as_old(store->part, error))
            return false;
        notice("%s was left by an earlier recording, and is now %s.old", store->part, store->part);
    }
    store->part_fd = open_part(store, O_CREAT | O_EXCL);
    return store->part_fd >= 0 || error_set(error, "%s: %m", store->part);
}

bool store_add(struct store *store, const struct packet *packet, uint64_t output_size,
               struct error *error)
{
    if (output_size > store->claimed) {
        uint64_t more = output_size + CLAIM_STEP - store->claimed;

        do
            errno = posix_fallocate(store->temporary_fd, (off_t)store->claimed, (off_t)more);
        while (errno == EINTR);
        if (errno)
            return error_set(error, "%s: %m, so the recording ends here", store->output);
        store->claimed += more;
    }

    uint8_t *wire = buffer_extend(&store->pending, PACKET_WIRE_MAX);

    store->pending.count -=
        PACKET_WIRE_MAX - packet_encode(wire, &packet->header, packet->payload, packet->size);
    return true;
}

bool store_flush(struct store *store, struct error *error)
{
    size_t size = store->pending.count;

    store->pending.count = 0;
    return !size || file_write(store->part_fd, store->pending.items, size) ||
           error_set(error, "%s: %m, so the recording ends here", store->part);
}

static bool sync_temporary(const struct store *store, struct error *error)
{
    return fdatasync(store->temporary_fd) == 0 || error_set(error, "%s: %m", store->output);
}

static bool rename_temporary(struct store *store, struct error *error)
{
    if (rename(store->temporary, store->output) < 0)
        return error_set(error, "%s: %m", store->output);
    close(store->temporary_fd);
    store->temporary_fd = -1;
    return true;
}

bool store_replace(struct store *store, struct error *error)
{
    return sync_temporary(store, error) && rename_temporary(store, error);
}

bool store_derive(struct store *store, struct capture_totals *totals, struct error *error)
{
    if (!capture_derive(store->part_fd, store->part, store->temporary_fd, store->output, totals,
                        error))
        return false;
    if (!sync_temporary(store, error) || !keep_as_old(store->output, error) ||
        !rename_temporary(store, error))
        return false;
    store_discard(store);
    return true;
}

void store_discard(struct store *store)
{
    if (store->part_fd < 0)
        return;
    /* Once OUTPUT is written, the name may be the next recording's. */
    if (is_named(store->part_fd, store->part))
        unlink(store->part);
    close(store->part_fd);
    store->part_fd = -1;
}
