#include "host/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/memory.h"

bool file_map_fd(struct mapped_file *file, int fd, const char *name, struct error *error)
{
    struct stat status;

    *file = (struct mapped_file){(const uint8_t *)"", 0};
    if (fstat(fd, &status) < 0)
        return error_set(error, "%s: %m", name);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s: not a regular file", name);
    if (!status.st_size)
        return true;

    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

    if (bytes == MAP_FAILED)
        return error_set(error, "%s: %m", name);
    *file = (struct mapped_file){bytes, (size_t)status.st_size};
    return true;
}

bool file_map(struct mapped_file *file, const char *path, struct error *error)
{
    /* Without O_NONBLOCK, a FIFO under this name would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return error_set(error, "%s: %m", path);

    bool ok = file_map_fd(file, fd, path, error);

    close(fd);
    return ok;
}

void file_release_pages(const struct mapped_file *file)
{
    if (file->size)
        madvise((void *)file->bytes, file->size, MADV_DONTNEED);
}

void file_unmap(struct mapped_file *file)
{
    if (file->size)
        munmap((void *)file->bytes, file->size);
    *file = (struct mapped_file){0};
}

int file_temporary(struct error *error)
{
    const char *folder = getenv("TMPDIR");

    if (!folder || !*folder)
        folder = P_tmpdir;

    char *path = memory_printf("%s/phost-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd < 0)
        error_set(error, "%s: no temporary file: %m; set TMPDIR to a writable folder", folder);
    else
        unlink(path);
    free(path);
    return fd;
}

bool file_write(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size;) {
        ssize_t written = write(fd, at, size);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        at += written;
        size -= (size_t)written;
    }
    return true;
}

FILE *output_open(const char *path, struct error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");

    if (!file)
        error_set(error, "%s: %m", path);
    return file;
}

/* An existing file is made private before it is truncated and written. */
FILE *output_open_private(const char *path, struct error *error)
{
    static const mode_t owner_only = S_IRUSR | S_IWUSR;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, owner_only);
    struct stat status;
    FILE *file = NULL;

    if (fd < 0 || fstat(fd, &status) < 0)
        error_set(error, "%s: %m", path);
    /* If fchmod() fails on our own file, the file system has no permissions, as on FAT. */
    else if (S_ISREG(status.st_mode) && fchmod(fd, owner_only) < 0 && status.st_uid != geteuid())
        error_set(error, "%s: it can't be made private: %m; remove it, or write to another file",
                  path);
    else if ((S_ISREG(status.st_mode) && ftruncate(fd, 0) < 0) || !(file = fdopen(fd, "w")))
        error_set(error, "%s: it can't be written: %m", path);
    if (!file && fd >= 0)
        close(fd);
    return file;
}

bool output_close(FILE *file, const char *path, struct error *error)
{
    bool failed_before = ferror(file);
    const char *name = file == stdout ? "standard output" : path;

    if ((file == stdout ? fflush(file) : fclose(file)) != 0)
        return error_set(error, "%s: %m", name);
    return !failed_before ||
           error_set(error, "%s: a write failed, so it is incomplete; is the disk full?", name);
}
