#include "target/output_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shared/link/channel.h"
#include "target/rejoin.h"
#include "target/say.h"

/* Headers before Linux 2.6.38 lack it. */
#ifndef TIOCGDEV
#define TIOCGDEV _IOR('T', 0x32, unsigned)
#endif

enum {
    BLOCK_SIZE = 512,
    BITS_PER_BYTE = 10,
    /* A link that takes nothing for this long no longer holds up the command. */
    STALL_MS = 3000,
    FLUSH_POLL_MS = 20,
    /* The signal that offers a terminal doesn't end a poll() that has yet to begin. */
    OFFER_POLL_MS = 1000,
    /* More than a pipe or a pty holds, so the rest is from children that run on. */
    FLUSH_BYTES_MAX = 80 << 10,
};

struct relay {
    int source; /* The pty's master, or the pipe's reading end. */
    int intake; /* The command's end. Held open until the agent is done, and then -1. */
    struct output_relay agent; /* Our ends of those pipes. */
    int link;
    int turn_ms; /* How long a block leaves a busy link to the agent's packets. */
    unsigned long long dropped;
    bool link_is_dead; /* Then the note of what was dropped waits for another terminal. */
};

bool output_relay_is_needed(const char *link)
{
    struct link_address address;
    struct stat port, stream;
    unsigned device;

    if (!link || link_address_parse(&address, link))
        return false;
    /* Under ssh without a terminal, standard error is on the same connection. */
    if (address.kind == LINK_PIPE)
        return getenv("SSH_CONNECTION") && !getenv("SSH_TTY");
    if (address.kind != LINK_SERIAL || stat(address.name, &port) != 0)
        return address.kind == LINK_STDIO;
    /* TIOCGDEV tells which port is behind /dev/console. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGDEV, &device) == 0 && fstat(fd, &stream) == 0 &&
            (port.st_rdev == device || port.st_rdev == stream.st_rdev))
            return true;
    return false;
}

/* It becomes the session's terminal. Nobody types there, so a read returns at once, as it does from
 * the command's standard input. Line ends are left to the link's own terminal. */
static bool open_pty(struct relay *relay)
{
    struct termios modes;
    struct winsize size;
    unsigned number = 0;
    char path[24];

    if (tcgetattr(relay->link, &modes) != 0)
        return false;

    unsigned baud = serial_rate_get(relay->link);

    if (baud)
        relay->turn_ms = (int)(2 * BLOCK_SIZE * BITS_PER_BYTE * 1000 / baud);
    /* ptsname() would link in printf. */
    relay->source = open("/dev/ptmx", O_RDWR | O_NOCTTY);
    ioctl(relay->source, TIOCSPTLCK, &number);
    if (ioctl(relay->source, TIOCGPTN, &number) != 0 ||
        (relay->intake = open(say_into(path, sizeof path, "/dev/pts/%u", number), O_RDWR)) < 0) {
        close(relay->source);
        return false;
    }
    modes.c_oflag &= ~(tcflag_t)OPOST;
    modes.c_lflag &= ~(tcflag_t)ICANON;
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
    tcsetattr(relay->intake, TCSANOW, &modes);
    if (ioctl(relay->link, TIOCGWINSZ, &size) == 0)
        ioctl(relay->intake, TIOCSWINSZ, &size);
    return true;
}

static bool open_pipe(struct relay *relay)
{
    int ends[2];

    if (pipe(ends) != 0)
        return false;
    relay->source = ends[0];
    relay->intake = ends[1];
    return true;
}

/* The link's descriptor is shared with the shell, so an alarm has to end a write that blocks. */
static void pass_on(struct relay *relay, const char *bytes, size_t size)
{
    uint64_t deadline = clock_ms() + STALL_MS;

    while (size && !relay->dropped && clock_ms() < deadline) {
        poll(&(struct pollfd){relay->link, POLLOUT, 0}, 1, relay->turn_ms);
        alarm(1);

        ssize_t written = write(relay->link, bytes, size);

        alarm(0);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
            deadline = clock_ms() + STALL_MS;
        } else if (errno != EINTR && errno != EAGAIN) {
            break;
        }
    }
    relay->dropped += size;
}

static void report_dropped(struct relay *relay)
{
    relay->link_is_dead =
        relay->dropped &&
        dprintf(relay->link, "\nptarget: the link stalled, and %llu bytes of output were dropped\n",
                relay->dropped) < 0 &&
        errno == EIO;
    if (!relay->link_is_dead)
        relay->dropped = 0;
}

static void close_end(int *fd)
{
    close(*fd);
    *fd = -1;
}

static void copy_until_closed(struct relay *relay)
{
    char block[BLOCK_SIZE];
    ssize_t size, flushed = 0;

    fcntl(relay->source, F_SETFL, O_NONBLOCK);
    do {
        bool flushing = relay->intake < 0 && relay->agent.answer >= 0;
        bool has_note = relay->dropped && !relay->link_is_dead;
        struct pollfd fds[] = {{relay->source, POLLIN, 0},
                               {relay->intake >= 0 ? relay->agent.request : -1, POLLIN, 0},
                               {has_note ? relay->link : -1, POLLOUT, 0}};

        poll(fds, 3, flushing ? FLUSH_POLL_MS : relay->link_is_dead ? OFFER_POLL_MS : -1);
        if (fds[1].revents)
            close_end(&relay->intake);
        if (rejoin_accept() || fds[2].revents)
            report_dropped(relay);
        size = read(relay->source, block, sizeof block);
        if (size < 0 && errno != EAGAIN)
            break;
        if (size > 0)
            pass_on(relay, block, (size_t)size);
        if (flushing && (size < 0 || (flushed += size) > FLUSH_BYTES_MAX))
            close_end(&relay->agent.answer);
    } while (size);
}

static void interrupt_write(int signal)
{
    (void)signal;
}

/* With every signal blocked. */
static _Noreturn void run_relay(struct relay *relay)
{
    sigset_t wanted = {0};

    /* The agent's descriptors were opened before ours, so they are the lower ones. */
    for (int fd = 0; fd < relay->agent.request; fd++)
        if (fd != relay->link && fd != relay->source && fd != relay->intake)
            close(fd);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt_write}, NULL);
    rejoin_allow();
    sigaddset(&wanted, SIGALRM);
    sigaddset(&wanted, SIGURG);
    sigprocmask(SIG_UNBLOCK, &wanted, NULL);
    copy_until_closed(relay);
    close(relay->agent.answer);
    report_dropped(relay);
    /* The foreground group gets SIGHUP when a session's leader exits. */
    tcsetpgrp(relay->source, getpid());
    _exit(0);
}

static void become_command(const struct relay *relay)
{
    struct stat link, stream;
    int pid = (int)syscall(SYS_getpid); /* An old C library's getpid() has the relay's cached. */

    setpgid(0, 0);
    tcsetpgrp(relay->intake, pid);
    fstat(relay->link, &link);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && stream.st_dev == link.st_dev && stream.st_ino == link.st_ino)
            dup2(relay->intake, fd);
    if (write(relay->agent.answer, &pid, sizeof pid) != sizeof pid)
        _exit(1);
    close(relay->agent.request);
    close(relay->agent.answer);
    close(relay->source);
    close(relay->intake);
}

/* Returns only in the command. CLONE_PARENT puts that into our session, yet under the agent. */
static void start_session(struct output_relay agent)
{
    struct relay relay = {.agent = agent,
                          .link = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO,
                          .turn_ms = FLUSH_POLL_MS};
    sigset_t all, usual;
    long pid = -1;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    setsid();
    if (open_pty(&relay) || open_pipe(&relay))
        pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (pid < 0)
        _exit(write(agent.answer, &(int){-errno}, sizeof(int)) < 0);
    if (pid > 0)
        run_relay(&relay);
    become_command(&relay);
    sigprocmask(SIG_SETMASK, &usual, NULL);
}

int output_relay_fork(struct output_relay *relay)
{
    int request[2], answer[2], pid, command = -ECHILD;

    if (pipe(request) != 0 || pipe(answer) != 0 || (pid = fork()) < 0)
        return -1;
    if (pid == 0) {
        close(request[1]);
        close(answer[0]);
        start_session((struct output_relay){request[0], answer[1]});
        return 0;
    }
    close(request[0]);
    close(answer[1]);
    *relay = (struct output_relay){request[1], answer[0]};
    rejoin_follower = pid;
    if (read(relay->answer, &command, sizeof command) < 0 || command < 0) {
        errno = -command;
        return -1;
    }
    return command;
}

bool output_relay_flush(struct output_relay *relay)
{
    /* A flush ends the relay, which has yet to say on the next terminal what it has dropped. */
    if (rejoin_is_awaited()) {
        poll(NULL, 0, FLUSH_POLL_MS);
        return false;
    }
    close_end(&relay->request);
    return poll(&(struct pollfd){relay->answer, POLLIN, 0}, 1, FLUSH_POLL_MS) > 0;
}
