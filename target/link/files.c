/* Serves `--fetch`. The host names a file by its build-id, never by a path, so it can have only
 * those that the recording mapped. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/link/archive.h"
#include "target/link/encoder.h"
#include "target/link/line.h"

static uint32_t request;
static int file = -1;
static uint64_t file_size, offset;

/* `wanted` is the first four bytes of the build-id. */
static int open_mapped_file(uint32_t wanted)
{
    struct stat status;

    errno = ENOENT;
    for (size_t at = archive.facts_size; at < archive.size; at = archive_next(at)) {
        const uint8_t *body = archive.bytes + at + ARCHIVE_HEAD;

        if (archive.bytes[at] != MESSAGE_BUILD_ID || body[0] || body[1] < 4 ||
            bytes_u32(body + 2, false) != wanted || body[2 + body[1]] != '/')
            continue;

        int fd = open((const char *)body + 2 + body[1], O_RDONLY | O_NONBLOCK | O_NOCTTY);

        if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
            file_size = (uint64_t)status.st_size;
            return fd;
        }
        if (fd >= 0)
            close(fd);
    }
    return -1;
}

bool serve_files(void)
{
    uint8_t bytes[4096], fields[4 * VARINT_MAX];

    if (request != line.request) {
        request = line.request;
        offset = 0;
        close(file);
        file = open_mapped_file(line.request_file);
    } else if (file < 0) {
        return false;
    }

    ssize_t got = file < 0 ? -1 : read(file, bytes, sizeof bytes);
    const char *tail = got < 0 ? strerror(errno) : (const char *)bytes;
    uint8_t *end = varint_put(varint_put(varint_put(fields, request), file_size), offset);

    *end++ = got < 0;
    encoder_message(MESSAGE_FILE, fields, (size_t)(end - fields), tail,
                    got < 0 ? strlen(tail) + 1 : (size_t)got);
    offset += (uint64_t)got;
    if (got <= 0) {
        close(file);
        file = -1;
        encoder_commit();
    }
    return true;
}
