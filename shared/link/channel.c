#include "shared/link/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

uint64_t clock_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (unsigned)now.tv_nsec / 1000000;
}

const char *channel_problem(const struct channel *channel)
{
    bool serial = channel->address.kind == LINK_SERIAL;

    switch (channel->cause) {
    case ECONNREFUSED:
        return "connection refused; start the other end with listen:PORT";
    case EBUSY:
        if (channel->address.kind == LINK_FILE)
            return "another recording is writing it; choose another -o";
        return serial ? "another program holds the port; close it"
                      : "the other end is busy with another recording";
    case ENOTTY:
        return "not a serial port";
    case ERANGE:
        return "the port can't run at that baud rate; choose another for both ends";
    case EACCES:
        if (channel->address.kind == LINK_CONNECT)
            return "the other end refused the token; give both ends the same --token";
        break;
    case EPIPE:
        return "the other end closed the link";
    default:
        break;
    }
    return strerror(channel->cause);
}

static void open_serial(struct channel *channel)
{
    channel->in = serial_line_open(channel->address.name, channel->address.number, &channel->saved);
    channel->out = channel->in;
    channel->connected = channel->is_terminal = channel->in >= 0;
    channel->baud = channel->address.number;
    channel->shares_output = true;
    channel->cause = errno;
    tcgetattr(channel->in, &channel->claimed);
}

/* Devices such as /dev/null are for all, and a file system without locks is taken as it is. */
static bool lock_file(int fd)
{
    bool is_held = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat status;

    return fstat(fd, &status) != 0 || S_ISCHR(status.st_mode) || !is_held;
}

/* The agent empties its file only once it has something to put there. */
static void open_file(struct channel *channel)
{
    int flags = channel->is_agent ? O_WRONLY | O_CREAT : O_RDONLY;
    int fd = open(channel->address.text, flags | O_CLOEXEC | O_NOCTTY, 0600);

    channel->cause = errno;
    if (fd >= 0 && channel->is_agent && !lock_file(fd)) {
        close(fd);
        fd = -1;
        channel->cause = EBUSY;
    }
    *(channel->is_agent ? &channel->out : &channel->in) = fd;
    channel->connected = fd >= 0;
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_NONBLOCK);
}

bool channel_begin_file(const struct channel *channel)
{
    struct stat status;

    if (fstat(channel->out, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    (void)!ftruncate(channel->out, 0);
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) || fchmod(channel->out, 0600) == 0;
}

void channel_keep_modes(struct channel *channel)
{
    struct termios modes = channel->claimed;

    if (channel->is_terminal && tcgetattr(channel->in, &modes) == 0 &&
        (modes.c_iflag != channel->claimed.c_iflag || modes.c_lflag != channel->claimed.c_lflag ||
         modes.c_cflag != channel->claimed.c_cflag))
        tcsetattr(channel->in, TCSANOW, &channel->claimed);
}

/* The descriptors are shared with the shell and the workload, so they can't be made non-blocking.
 * A poll shows that a pipe has room for a write, but not that a terminal has: that one is opened
 * a second time. */
static void adopt_descriptors(struct channel *channel)
{
    struct stat status;

    channel->connected = true;
    channel->shares_output = fstat(channel->out, &status) < 0 || !S_ISREG(status.st_mode);
    if (!channel->is_agent)
        return;
    channel->is_terminal = channel->in >= 0 && serial_line_claim(channel->in, 0, &channel->saved);
    tcgetattr(channel->in, &channel->claimed);
    channel->baud = serial_rate_get(channel->out);
    if (isatty(channel->out)) {
        int own = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

        if (own >= 0)
            channel->out = own;
    }
}

const char *channel_open(struct channel *channel)
{
    enum link_kind kind = channel->address.kind;

    channel->listener = -1;
    for (unsigned i = 0; i < CHANNEL_VISITORS; i++)
        channel->visitors[i].fd = -1;
    if (kind == LINK_PIPE || kind == LINK_STDIO) {
        adopt_descriptors(channel);
        return NULL;
    }
    channel->in = channel->out = -1;
    if (kind == LINK_CONNECT || kind == LINK_LISTEN)
        return channel_tcp_open(channel);
    if (kind == LINK_SERIAL)
        open_serial(channel);
    else
        open_file(channel);
    return channel->connected ? NULL : channel_problem(channel);
}

void channel_break(struct channel *channel, int cause)
{
    enum link_kind kind = channel->address.kind;

    if (channel->is_terminal)
        serial_line_restore(channel->in, &channel->saved);
    if (kind != LINK_PIPE && kind != LINK_STDIO)
        close(channel->in >= 0 ? channel->in : channel->out);
    else if (channel->is_agent && channel->out != STDOUT_FILENO)
        close(channel->out);
    channel->in = channel->out = -1;
    channel->connected = channel->greeted = channel->is_terminal = false;
    channel->closed |= kind < LINK_SERIAL && !channel->may_rejoin;
    channel->cause = cause;
    channel->next_try = clock_ms() + CHANNEL_TICK_MS / 5;
}

void channel_close(struct channel *channel)
{
    channel_break(channel, channel->cause);
    channel->closed = true;
    close(channel->listener);
    channel->listener = -1;
    for (unsigned i = 0; i < CHANNEL_VISITORS; i++) {
        close(channel->visitors[i].fd);
        channel->visitors[i].fd = -1;
    }
}

void channel_poll(const struct channel *channel, struct pollfd fds[CHANNEL_POLL_FDS], bool writing)
{
    bool dialling = channel->out >= 0 && !channel->connected;

    fds[0] = (struct pollfd){channel->in, POLLIN, 0};
    fds[1] = (struct pollfd){writing || dialling ? channel->out : -1, POLLOUT, 0};
    fds[2] = (struct pollfd){channel->listener, POLLIN, 0};
    for (unsigned i = 0; i < CHANNEL_VISITORS; i++)
        fds[3 + i] = (struct pollfd){channel->visitors[i].fd, POLLIN, 0};
}

static bool is_ready(int fd, short events)
{
    struct pollfd one = {fd, events, 0};

    return fd >= 0 && poll(&one, 1, 0) > 0;
}

static size_t outcome(struct channel *channel, ssize_t result)
{
    if (result > 0)
        return (size_t)result;
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        channel_break(channel, result ? errno : EPIPE);
    return 0;
}

size_t channel_read(struct channel *channel, uint8_t *bytes, size_t size)
{
    if (channel->closed)
        return 0;
    if (channel->address.kind == LINK_LISTEN) {
        size_t greeting = channel_tcp_answer(channel, bytes);

        if (greeting)
            return greeting;
    } else if (channel->address.kind == LINK_CONNECT) {
        channel_tcp_dial(channel, clock_ms());
    } else if (!channel->connected && !channel->may_rejoin && clock_ms() >= channel->next_try) {
        open_serial(channel);
        channel->next_try = clock_ms() + CHANNEL_TICK_MS;
    }
    if (!channel->connected || !is_ready(channel->in, POLLIN))
        return 0;
    return outcome(channel, read(channel->in, bytes, size));
}

size_t channel_write(struct channel *channel, const uint8_t *bytes, size_t size)
{
    if (!channel->connected || channel->out < 0)
        return 0;
    if (channel->address.kind >= LINK_CONNECT)
        return outcome(channel, send(channel->out, bytes, size, MSG_NOSIGNAL));
    if (channel->shares_output) {
        if (!is_ready(channel->out, POLLOUT))
            return 0;
        size = size < PIPE_BUF ? size : PIPE_BUF;
    }
    return outcome(channel, write(channel->out, bytes, size));
}

void channel_heard(struct channel *channel, const struct packet *packet)
{
    if (packet->header.type == PACKET_REFUSED && channel->address.kind == LINK_CONNECT) {
        channel->closed = !packet->header.sequence;
        channel_break(channel, packet->header.sequence ? EBUSY : EACCES);
    } else if (channel->connected) {
        channel->greeted = true;
        channel->last_heard = clock_ms();
    }
}
