#include "host/perfdata/byte_source.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10 };

static bool map(struct byte_source *source, int fd, struct error *error)
{
    if (!file_map_fd(&source->file, fd, source->name, error))
        return false;
    source->mapped = true;
    byte_source_confine(source, 0, source->file.size);
    return true;
}

bool byte_source_init(struct byte_source *source, int fd, const char *name, struct error *error)
{
    struct stat status;

    *source = (struct byte_source){.name = name, .fd = fd};
    if (fstat(fd, &status) < 0)
        return error_set(error, "%s: %m", name);
    if (S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
        return map(source, fd, error);
    source->at = source->end = (const uint8_t *)buffer_text(&source->buffer);
    return true;
}

void byte_source_deinit(struct byte_source *source)
{
    file_unmap(&source->file);
    vec_deinit(&source->buffer);
}

size_t byte_source_refill(struct byte_source *source, size_t size)
{
    struct buffer *buffer = &source->buffer;
    size_t ready = (size_t)(source->end - source->at);

    if (source->mapped)
        return ready;
    memmove(buffer->items, source->at, ready);
    while (ready < size && !source->failure) {
        /* The buffer grows with what arrives, not with what the input claims. */
        vec_reserve(buffer, ready + READ_SIZE);

        ssize_t got = read(source->fd, buffer->items + ready, buffer->capacity - ready);

        if (!got)
            break;
        if (got > 0)
            ready += (size_t)got;
        else if (errno != EINTR)
            source->failure = errno;
    }
    source->at = (const uint8_t *)buffer->items;
    source->end = source->at + ready;
    return ready;
}

bool byte_source_skip(struct byte_source *source, uint64_t size)
{
    while (size) {
        size_t ready = byte_source_fill(source, 1);
        size_t step = ready < size ? ready : (size_t)size;

        if (!ready)
            return false;
        byte_source_advance(source, step);
        size -= step;
    }
    return true;
}

static bool copy_to(struct byte_source *source, int fd, struct error *error)
{
    for (size_t ready; (ready = byte_source_fill(source, 1)); byte_source_advance(source, ready))
        if (!file_write(fd, source->at, ready))
            return error_set(error, "%s: its temporary copy: %m; set TMPDIR to a folder with room",
                             source->name);
    return !source->failure || error_set(error, "%s: %s", source->name, strerror(source->failure));
}

bool byte_source_spool(struct byte_source *source, struct error *error)
{
    if (source->mapped)
        return true;

    int fd = file_temporary(error);

    if (fd < 0)
        return false;

    bool ok = copy_to(source, fd, error) && map(source, fd, error);

    close(fd);
    return ok;
}

void byte_source_confine(struct byte_source *source, uint64_t offset, uint64_t size)
{
    size_t total = source->file.size;

    source->offset = offset < total ? offset : total;
    source->at = source->file.bytes + source->offset;
    source->end = source->at + (size < total - source->offset ? size : total - source->offset);
}

void byte_source_release(const struct byte_source *source, uint64_t from, uint64_t to)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);

    from -= from % page;
    to -= to % page;
    if (source->mapped && from < to && to <= source->file.size)
        madvise((void *)(source->file.bytes + from), to - from, MADV_DONTNEED);
}
