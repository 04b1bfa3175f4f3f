#include "host/link/launch/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "shared/link/channel.h"

enum { LINE_LIMIT = 16384, LATE_READS_MAX = 16384, STUCK_MS = 30000, BITS_PER_BYTE = 10 };

/* Ever slower ways to type, for a board whose UART overruns. Its FIFO holds from 1 to 16 bytes. */
static const struct {
    size_t burst;
    unsigned pause_us;
} paces[] = {{SIZE_MAX, 0}, {64, 2000}, {16, 2000}, {4, 2000}, {1, 2000}, {1, 10000}};

volatile sig_atomic_t wire_interrupted;

int64_t wire_now(void)
{
    return (int64_t)clock_ms();
}

static bool is_usable(struct wire *wire)
{
    wire->closed |= wire->cut && *wire->cut;
    return !wire_interrupted && !wire->closed;
}

static bool await(struct wire *wire, int fd, short event, int64_t deadline)
{
    struct pollfd wanted = {fd, event, 0};

    while (is_usable(wire) && wire_now() < deadline)
        if (poll(&wanted, 1, 20) > 0)
            return true;
    return false;
}

/* Bytes may have come in time while we had no CPU. The count is for a board that never pauses. */
static bool has_late_input(struct wire *wire, int64_t deadline)
{
    if (wire->missed_deadline != deadline)
        wire->late_reads = 0;
    wire->missed_deadline = deadline;
    if (!is_usable(wire) || wire->late_reads == LATE_READS_MAX ||
        poll(&(struct pollfd){wire->in_fd, POLLIN, 0}, 1, 0) <= 0)
        return false;
    wire->late_reads++;
    return true;
}

static void note_failure(struct wire *wire, ssize_t result)
{
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        wire->closed = true;
}

static bool read_some(struct wire *wire, char *bytes, size_t room, int64_t deadline)
{
    while (await(wire, wire->in_fd, POLLIN, deadline) || has_late_input(wire, deadline)) {
        ssize_t size = read(wire->in_fd, bytes, room);

        if (size > 0 && wire->tap)
            wire->tap(wire->tap_context, bytes, (size_t)size);
        if (size > 0)
            return true;
        note_failure(wire, size);
    }
    return false;
}

int wire_read(struct wire *wire, int64_t deadline)
{
    char byte;

    return read_some(wire, &byte, 1, deadline) ? (unsigned char)byte : -1;
}

void wire_feed_tap(struct wire *wire, int64_t deadline)
{
    char bytes[4096];

    read_some(wire, bytes, sizeof bytes, deadline);
}

bool wire_read_line(struct wire *wire, struct buffer *line, int64_t deadline)
{
    int byte;

    while ((byte = wire_read(wire, deadline)) >= 0 && byte != '\n')
        if (byte && byte != '\r' && line->count < LINE_LIMIT)
            vec_push(line, (char)byte);
    buffer_text(line);
    if (line->count)
        snprintf(wire->last_line, sizeof wire->last_line, "%s", line->items);
    return byte >= 0;
}

static int64_t line_time_us(const struct wire *wire, size_t size)
{
    return wire->baud ? (int64_t)size * BITS_PER_BYTE * 1000000 / wire->baud : 0;
}

int64_t wire_write(struct wire *wire, const char *text)
{
    size_t left = strlen(text);
    int64_t arrival = wire_now() + line_time_us(wire, left) / 1000;

    while (left &&
           await(wire, wire->out_fd, POLLOUT, wire->baud ? arrival + STUCK_MS : INT64_MAX)) {
        ssize_t size = write(wire->out_fd, text, MIN(left, paces[wire->pace].burst));

        if (size <= 0) {
            note_failure(wire, size);
            continue;
        }
        text += size;
        left -= (size_t)size;
        if (wire->pace)
            usleep(paces[wire->pace].pause_us + (unsigned)line_time_us(wire, (size_t)size));
    }
    return MAX(arrival, wire_now());
}

void wire_slow_down(struct wire *wire)
{
    if (wire->baud && wire->pace + 1 < COUNT_OF(paces))
        wire->pace++;
}

void wire_speed_up(struct wire *wire)
{
    if (wire->pace)
        wire->pace--;
}

bool wire_check(const struct wire *wire, struct error *error)
{
    if (wire_interrupted)
        return error_set(error, "%s: interrupted before the agent had started", wire->name);
    if (wire->closed)
        return error_set(error, "%s: the connection closed", wire->name);
    return true;
}
