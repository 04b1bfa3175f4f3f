#include "host/link/launch/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "host/link/launch/wire.h"

enum { CONNECT_MS = 5000, EXIT_MS = 1000, KEEPALIVE_SECONDS = 2, KEEPALIVE_PROBES = 127 };

bool connection_init(struct connection *connection, const struct console_address *address,
                     struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    char port[16];

    *connection = (struct connection){.address = address, .fd = -1};
    if (address->kind == CONSOLE_EXEC)
        return true;
    snprintf(port, sizeof port, "%u", address->port);

    int failure = getaddrinfo(address->name, port, &hints, &connection->peers);

    return !failure || error_set(error, "%s; check the host's name", gai_strerror(failure));
}

void connection_deinit(struct connection *connection)
{
    connection_close(connection);
    if (connection->peers)
        freeaddrinfo(connection->peers);
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

/* The desk is silent while the board is, so only keepalives find a server that has forgotten us.
 * They don't give up on a path that is merely down, since a shell may hang on this connection. */
static void tune_socket(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

/* Returns 0 or an errno. */
static int connect_to(int fd, const struct addrinfo *peer, int cancel_fd)
{
    struct pollfd fds[] = {{fd, POLLOUT, 0}, {cancel_fd, POLLRDHUP, 0}};
    int cause = ETIMEDOUT;

    if (connect(fd, peer->ai_addr, peer->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    if (poll(fds, 2, CONNECT_MS) < 0 || fds[1].revents)
        return EINTR;
    if (fds[0].revents)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    return cause;
}

static bool open_socket(struct connection *connection, int cancel_fd, struct error *error)
{
    int cause = 0;

    for (const struct addrinfo *peer = connection->peers; peer && cause != EINTR;
         peer = peer->ai_next) {
        int fd = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        cause = fd < 0 ? errno : connect_to(fd, peer, cancel_fd);
        if (!cause) {
            tune_socket(fd);
            connection->fd = fd;
            return true;
        }
        if (fd >= 0)
            close(fd);
    }
    return error_set(error, "%s; check that the server is up, and its port", strerror(cause));
}

/* The pty passes every byte, as a program such as nc needs. Only Enter becomes a line feed, so that
 * a shell can read it too; a terminal program turns that off. */
static int open_pty(char *name, size_t size)
{
    int fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    struct termios modes;

    if (fd < 0)
        return -1;
    if (unlockpt(fd) != 0 || ptsname_r(fd, name, size) != 0 || tcgetattr(fd, &modes) != 0) {
        close(fd);
        return -1;
    }
    cfmakeraw(&modes);
    modes.c_iflag |= ICRNL;
    tcsetattr(fd, TCSANOW, &modes);
    ioctl(fd, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 80});
    return fd;
}

/* In a session of its own, it doesn't get the user's Ctrl-C, and is hung up if phost is killed. */
static int spawn_on(const char *terminal, const char *command, pid_t *pid)
{
    char *words[] = {"sh", "-c", (char *)command, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, terminal, O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int cause = posix_spawn(pid, "/bin/sh", &files, &attributes, words, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static bool start_command(struct connection *connection, struct error *error)
{
    char terminal[64];
    int fd = open_pty(terminal, sizeof terminal);

    if (fd < 0)
        return error_set(error, "no pty for the command: %m");

    int cause = spawn_on(terminal, connection->address->command, &connection->pid);

    if (cause) {
        close(fd);
        connection->pid = 0;
        return error_set(error, "/bin/sh: %s", strerror(cause));
    }
    connection->fd = fd;
    return true;
}

bool connection_open(struct connection *connection, int cancel_fd, struct error *error)
{
    return connection->address->kind == CONSOLE_EXEC ? start_command(connection, error)
                                                     : open_socket(connection, cancel_fd, error);
}

bool connection_command_has_ended(const struct connection *connection)
{
    siginfo_t child = {0};

    return connection->pid &&
           waitid(P_PID, (id_t)connection->pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           child.si_pid;
}

static bool has_exited(pid_t pid, int *status)
{
    for (int64_t deadline = wire_now() + EXIT_MS; wire_now() < deadline; usleep(5000))
        if (waitpid(pid, status, WNOHANG) != 0)
            return true;
    return false;
}

int connection_close(struct connection *connection)
{
    pid_t pid = connection->pid;
    int status = -1;

    if (connection->fd >= 0)
        close(connection->fd);
    connection->fd = -1;
    connection->pid = 0;
    for (int signal = SIGTERM; pid && !has_exited(pid, &status); signal = SIGKILL)
        kill(-pid, signal);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
