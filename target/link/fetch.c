#include "target/link/fetch.h"

#include <errno.h>
#include <unistd.h>

#include "shared/sparse.h"
#include "shared/stream/control.h"
#include "shared/stream/messages.h"
#include "target/kernel.h"
#include "target/keyed_hash.h"
#include "target/link/encoder.h"

static SPARSE struct {
    uint32_t number;
    size_t size;
    bool is_due;
    char bytes[REQUEST_MAX + 1]; /* The ticket, and then the path. */
} request;

static int file = -1;
static uint64_t file_size, offset;

uint64_t fetch_ticket(const char *path, const struct stat *status)
{
    const uint64_t inode[] = {status->st_dev, status->st_ino};

    return keyed_hash(keyed_hash(1, inode, sizeof inode), path, strlen(path));
}

void fetch_take_request(uint32_t number, const uint8_t *bytes, size_t size)
{
    request.number = number;
    request.size = size;
    request.is_due = true;
    memcpy(request.bytes, bytes, size + 1);
}

/* A wrong ticket gets the same answer as a missing file, so it tells the desk nothing. */
static int open_requested(void)
{
    const char *path = request.bytes + TICKET_SIZE;
    uint64_t ticket = bytes_u64(request.bytes, false);
    struct stat status;
    int fd = -1;

    if (request.size > TICKET_SIZE && stat(path, &status) == 0 &&
        fetch_ticket(path, &status) == ticket)
        fd = kernel.open_file(path);
    if (fd >= 0 && fstat(fd, &status) == 0 && fetch_ticket(path, &status) == ticket) {
        file_size = (uint64_t)status.st_size;
        return fd;
    }
    close(fd);
    errno = ENOENT;
    return -1;
}

bool fetch_serve(void)
{
    uint8_t bytes[4096], fields[4 * VARINT_MAX];
    static uint32_t serving;

    if (request.is_due) {
        request.is_due = false;
        serving = request.number;
        offset = 0;
        close(file);
        file = open_requested();
    } else if (file < 0) {
        return false;
    }

    ssize_t got = file < 0 ? -1 : read(file, bytes, sizeof bytes);
    const char *tail = got < 0 ? strerror(errno) : (const char *)bytes;
    uint8_t *end =
        file_message_put(fields, &(struct file_message){serving, file_size, offset, got < 0});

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
