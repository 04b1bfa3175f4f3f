#include "host/link/launch/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/link/launch/connection.h"
#include "host/link/launch/loader.h"
#include "host/link/launch/prompt.h"
#include "host/link/launch/telnet.h"
#include "host/link/launch/wire.h"
#include "shared/link/serial_rate.h"
#include "shared/stream/packet.h"

enum {
    BLOCK_SIZE = 4096,
    RECENT_BYTES = 512,
    TICK_MS = 100,
    RETRY_MS = 500,
    GREETING_MS = 2000,
    PROMPT_QUIET_MS = 150,
    GREETING_BYTES_MAX = 65536,
    PORT_SETUP_MS = 10000,
    TELNET_IAC = 0xff,
};

struct bridge {
    const struct console_address *address;
    int desk_fd, own_fd; /* A pair of sockets. */
    unsigned baud;
    pthread_t thread;
    _Atomic uint64_t resume_seconds;
    atomic_bool expects_agent, has_new_shell, was_cut;

    /* The thread's own while it runs. */
    struct connection connection;
    struct telnet telnet;
    struct buffer to_server;
    struct buffer recent; /* The end of what this connection has brought. */
    int64_t heard_at;     /* When it last brought something. */
    bool has_packet;      /* It has brought the start of one. */
    bool has_loader_text; /* Or a line of the loader. */
    bool pressed_enter;   /* On this connection, to see who answers. */
    bool is_holding;      /* What it brings waits in `held`, until we know who sends it. */
    struct buffer held;
    bool desk_is_gone;
    struct bridge_report report;
};

static bool speaks_telnet(const struct bridge *bridge)
{
    return bridge->address->kind == CONSOLE_TELNET || bridge->address->kind == CONSOLE_RFC2217;
}

static void drop_first(struct buffer *buffer, size_t size)
{
    memmove(buffer->items, buffer->items + size, buffer->count - size);
    buffer->count -= size;
}

static bool open_connection(struct bridge *bridge)
{
    if (!connection_open(&bridge->connection, bridge->own_fd, &bridge->report.cause))
        return false;
    bridge->recent.count = 0;
    bridge->has_packet = bridge->has_loader_text = bridge->pressed_enter = false;
    if (speaks_telnet(bridge))
        telnet_init(&bridge->telnet, bridge->address->kind == CONSOLE_RFC2217,
                    bridge->address->baud, &bridge->to_server);
    return true;
}

static void close_connection(struct bridge *bridge)
{
    /* In this order, so that whoever has taken the shell learns of the cut. */
    bridge->has_new_shell = false;
    bridge->was_cut = true;

    int status = connection_close(&bridge->connection);

    bridge->to_server.count = 0;
    if (status >= 0)
        error_set(&bridge->report.cause, "the command ended with status %d", status);
    else
        error_set(&bridge->report.cause, "the connection closed");
}

static void read_from_server(struct bridge *bridge)
{
    uint8_t bytes[BLOCK_SIZE];
    ssize_t got = read(bridge->connection.fd, bytes, sizeof bytes);

    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        close_connection(bridge);
    if (got <= 0)
        return;

    size_t size = (size_t)got;

    if (speaks_telnet(bridge))
        size = telnet_receive(&bridge->telnet, bytes, size, &bridge->to_server);
    else if (!bridge->recent.count && bridge->address->kind == CONSOLE_TCP)
        bridge->report.began_as_telnet = bytes[0] == TELNET_IAC;
    bridge->has_packet |= memchr(bytes, PACKET_OPEN, size) != NULL;
    buffer_add(&bridge->recent, bytes, size);
    if (size &&
        memmem(bridge->recent.items, bridge->recent.count, LOADER_MARK, strlen(LOADER_MARK)))
        bridge->has_loader_text = true;
    bridge->heard_at = wire_now();
    if (bridge->recent.count > RECENT_BYTES)
        drop_first(&bridge->recent, bridge->recent.count - RECENT_BYTES);
    if (bridge->is_holding)
        buffer_add(&bridge->held, bytes, size);
    else
        send(bridge->own_fd, bytes, size, MSG_NOSIGNAL);
}

/* A failure shows when the connection is read, after the server's last words. */
static void write_to_server(struct bridge *bridge)
{
    ssize_t size = write(bridge->connection.fd, bridge->to_server.items, bridge->to_server.count);

    if (size > 0)
        drop_first(&bridge->to_server, (size_t)size);
}

static void queue_for_server(struct bridge *bridge, const uint8_t *bytes, size_t size)
{
    if (speaks_telnet(bridge))
        telnet_send(&bridge->telnet, bytes, size, &bridge->to_server);
    else
        buffer_add(&bridge->to_server, bytes, size);
}

static void read_from_desk(struct bridge *bridge, bool passes_it_on)
{
    uint8_t bytes[BLOCK_SIZE];
    ssize_t size = recv(bridge->own_fd, bytes, sizeof bytes, MSG_DONTWAIT);

    if (size > 0 && passes_it_on)
        queue_for_server(bridge, bytes, (size_t)size);
}

/* Waits for one round of traffic. A server that doesn't read holds up the desk, and in the end
 * itself, so that the queue stays small. */
static void step(struct bridge *bridge, bool desk_may_type)
{
    size_t queued = bridge->to_server.count;
    struct pollfd fds[] = {
        {bridge->own_fd, (short)(POLLRDHUP | (queued < BLOCK_SIZE ? POLLIN : 0)), 0},
        {bridge->connection.fd,
         (short)((queued ? POLLOUT : 0) | (queued < 16 * BLOCK_SIZE ? POLLIN : 0)), 0}};

    bool has_ended = connection_command_has_ended(&bridge->connection);

    if (poll(fds, COUNT_OF(fds), TICK_MS) < 0)
        return;
    bridge->desk_is_gone = fds[0].revents & (POLLRDHUP | POLLHUP);
    if (fds[0].revents & POLLIN)
        read_from_desk(bridge, desk_may_type);
    if (fds[1].revents & POLLOUT)
        write_to_server(bridge);
    if (fds[1].revents & ~POLLOUT)
        read_from_server(bridge);
    else if (has_ended)
        close_connection(bridge);
}

static bool is_greeting(const struct bridge *bridge)
{
    return bridge->connection.fd >= 0 && !bridge->desk_is_gone && !bridge->has_packet &&
           (bridge->expects_agent || !bridge->has_loader_text) &&
           bridge->held.count < GREETING_BYTES_MAX;
}

static bool shows_prompt(const struct bridge *bridge)
{
    return wire_now() >= bridge->heard_at + PROMPT_QUIET_MS &&
           prompt_at_end(&bridge->recent) >= PROMPT_SHELL;
}

/* A command's output may end as a prompt does. So this presses Enter once: the loader refuses an
 * empty line, and a new session prompts again. */
static bool prompts_in_place_of_loader(struct bridge *bridge)
{
    if (!bridge->pressed_enter && is_greeting(bridge) && shows_prompt(bridge)) {
        bridge->pressed_enter = true;
        bridge->recent.count = 0;
        queue_for_server(bridge, (const uint8_t *)"\r", 1);
        for (int64_t end = wire_now() + GREETING_MS; is_greeting(bridge) && wire_now() < end;)
            step(bridge, false);
    }
    return bridge->pressed_enter && is_greeting(bridge) && shows_prompt(bridge);
}

static bool fail_as_new_shell(struct bridge *bridge)
{
    return error_set(&bridge->report.cause,
                     "the connection was cut, and the board's shell ended with it");
}

static bool may_resume(const struct bridge *bridge, int64_t cut_at)
{
    return !bridge->desk_is_gone && (uint64_t)(wire_now() - cut_at) / 1000 < bridge->resume_seconds;
}

/* A terminal server leads to the same shell as before, but telnetd to a new one, which must not get
 * what was meant for the old. So both ways are held until the agent or the loader is heard, or for
 * as long as a new session would take to show its prompt. Returns whether there is one. */
static bool await_greeting(struct bridge *bridge, int64_t cut_at)
{
    int64_t earliest = wire_now() + GREETING_MS;

    for (; is_greeting(bridge); step(bridge, false)) {
        if (wire_now() < earliest)
            continue;
        if (!bridge->expects_agent)
            return prompts_in_place_of_loader(bridge);
        if (shows_prompt(bridge))
            return true;
        if (!may_resume(bridge, cut_at))
            break;
    }
    return false;
}

static bool offer_new_shell(struct bridge *bridge)
{
    bridge->has_new_shell = true;
    while (bridge->has_new_shell && bridge->expects_agent && is_greeting(bridge))
        step(bridge, false);
    return !atomic_exchange(&bridge->has_new_shell, false);
}

static void pass_held(struct bridge *bridge)
{
    send(bridge->own_fd, buffer_text(&bridge->held), bridge->held.count, MSG_NOSIGNAL);
    bridge->is_holding = false;
}

static bool resume(struct bridge *bridge)
{
    int64_t cut_at = wire_now();

    bridge->is_holding = true;
    while (may_resume(bridge, cut_at)) {
        bridge->held.count = 0;
        if (open_connection(bridge) && await_greeting(bridge, cut_at) && !offer_new_shell(bridge) &&
            is_greeting(bridge))
            return fail_as_new_shell(bridge);
        if (bridge->connection.fd >= 0) {
            pass_held(bridge);
            bridge->report.resumes++;
            return true;
        }
        for (int64_t retry_at = wire_now() + RETRY_MS;
             !bridge->desk_is_gone && wire_now() < retry_at;)
            step(bridge, false);
    }
    return false;
}

/* A silent connection is resumed in good faith, but a slow new shell may yet show its prompt. */
static bool check_resumed_shell(struct bridge *bridge)
{
    if (!bridge->report.resumes || bridge->expects_agent || !prompts_in_place_of_loader(bridge))
        return true;
    bridge->report.resumes--;
    return fail_as_new_shell(bridge);
}

static void *run(void *context)
{
    struct bridge *bridge = context;

    while (!bridge->desk_is_gone && (bridge->connection.fd >= 0 || resume(bridge)) &&
           check_resumed_shell(bridge))
        step(bridge, true);
    shutdown(bridge->own_fd, SHUT_RDWR);
    return NULL;
}

static bool await_port(struct bridge *bridge, struct error *error)
{
    const struct console_address *address = bridge->address;
    const struct telnet *telnet = &bridge->telnet;
    int64_t deadline = wire_now() + PORT_SETUP_MS;

    /* Nobody reads the desk's end yet, so a board that floods it must not block us. */
    while (!telnet->baud && !telnet_lacks_port(telnet) && bridge->connection.fd >= 0 &&
           !wire_interrupted && wire_now() < deadline) {
        step(bridge, false);
        recv(bridge->desk_fd, (char[BLOCK_SIZE]){0}, BLOCK_SIZE, MSG_DONTWAIT);
    }
    bridge->baud = telnet->baud;
    if (wire_interrupted)
        return error_set(error, "interrupted");
    if (bridge->connection.fd < 0)
        return error_set(error, "the connection closed%s%.80s", bridge->recent.count ? ": " : "",
                         prompt_last_line(&bridge->recent));
    if (!telnet->baud)
        return error_set(error, "the server doesn't offer RFC 2217; turn that on there, or use "
                                "telnet: or tcp: in its place");
    if (address->baud && !serial_rate_matches(address->baud, telnet->baud))
        return error_set(error, "the server's port can't run at %u baud, and stays at %u",
                         address->baud, telnet->baud);
    return true;
}

/* Signals are for the main thread, whose waits they must end. */
static bool start_thread(struct bridge *bridge, struct error *error)
{
    sigset_t all, usual;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);

    int cause = pthread_create(&bridge->thread, NULL, run, bridge);

    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return !cause || error_set(error, "no thread: %s", strerror(cause));
}

static bool connect_first(struct bridge *bridge, struct error *error)
{
    if (!connection_init(&bridge->connection, bridge->address, error))
        return false;
    if (!open_connection(bridge))
        return error_set(error, "%s", bridge->report.cause.text);
    return bridge->address->kind != CONSOLE_RFC2217 || await_port(bridge, error);
}

static void release(struct bridge *bridge)
{
    connection_deinit(&bridge->connection);
    close(bridge->desk_fd);
    close(bridge->own_fd);
    vec_deinit(&bridge->to_server);
    vec_deinit(&bridge->recent);
    vec_deinit(&bridge->held);
    free(bridge);
}

struct bridge *bridge_create(const struct console_address *address, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_set(error, "%s: no pair of sockets: %m", address->text);
        return NULL;
    }

    struct bridge *bridge = memory_alloc(1, sizeof *bridge);

    bridge->address = address;
    bridge->desk_fd = ends[0];
    bridge->own_fd = ends[1];
    fcntl(bridge->desk_fd, F_SETFL, O_NONBLOCK);
    if (connect_first(bridge, error) && start_thread(bridge, error))
        return bridge;
    error_prefix(error, "%s", address->text);
    release(bridge);
    return NULL;
}

int bridge_fd(const struct bridge *bridge)
{
    return bridge->desk_fd;
}

unsigned bridge_baud(const struct bridge *bridge)
{
    return bridge->baud;
}

void bridge_resume_within(struct bridge *bridge, uint64_t seconds)
{
    bridge->resume_seconds = seconds;
}

void bridge_expect_agent(struct bridge *bridge, bool is_expected)
{
    bridge->expects_agent = is_expected;
}

bool bridge_take_new_shell(struct bridge *bridge)
{
    bridge->was_cut = false;
    if (!atomic_exchange(&bridge->has_new_shell, false))
        return false;
    poll(&(struct pollfd){bridge->desk_fd, POLLIN, 0}, 1, GREETING_MS);
    return true;
}

const atomic_bool *bridge_cut_flag(const struct bridge *bridge)
{
    return &bridge->was_cut;
}

void bridge_destroy(struct bridge *bridge, struct bridge_report *report)
{
    shutdown(bridge->desk_fd, SHUT_RDWR);
    pthread_join(bridge->thread, NULL);
    *report = bridge->report;
    snprintf(report->last_line, sizeof report->last_line, "%s", prompt_last_line(&bridge->recent));
    release(bridge);
}
