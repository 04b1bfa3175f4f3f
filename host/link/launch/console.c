#include "host/link/launch/console.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/launch/loader.h"
#include "shared/link/serial_line.h"
#include "shared/stream/packet.h"

#define CTRL_C "\003"
#define CTRL_Q "\021"
#define CTRL_U "\025"

#define SHELL_ANSWER "@phost42"

enum {
    PROBE_TRIES = 4,
    SLOW_PROBE_TRIES = 15,
    TYPING_TRIES = 16,
    ANSWER_MS = 2000,
    ECHO_MS = 1000,
    QUIET_MS = 150,
};

/* What answers on the console. A later value is a more definite finding. */
enum console_peer {
    PEER_SILENT,
    PEER_GARBLED,
    PEER_UNKNOWN,
    PEER_LOGIN,
    PEER_AGENT,
    PEER_LOADER,
    PEER_SHELL
};

bool console_parse(struct link_address *address, const char *text, struct error *error)
{
    char *link = memory_printf("serial:%s", text);
    const char *problem = link_address_parse(address, link);

    free(link);
    address->text = text;
    if (problem)
        return error_set(error, "--console %s: %s", text,
                         *address->name ? problem : "write it as DEVICE[,BAUD]");
    return true;
}

static bool fail_as_held(const struct console *console, struct error *error)
{
    const char *device = console->address.name;

    if (!console->holder.pid)
        return error_set(error,
                         "%s: the port is held by another program; close your terminal "
                         "program first",
                         device);
    return error_set(error,
                     "%s: the port is held by another program, %s (process %d); close that "
                     "first",
                     device, console->holder.name, console->holder.pid);
}

static bool fail_to_open(const struct console *console, struct error *error)
{
    const char *device = console->address.name;

    if (errno == EBUSY)
        return fail_as_held(console, error);
    if (errno == ERANGE)
        return error_set(error, "%s: the port can't run at %u baud; use another adapter or rate",
                         device, console->address.number);
    if (errno == ENOTTY)
        return error_set(error, "%s: not a serial port; name one such as /dev/ttyUSB0", device);
    return error_set(error, "%s: %m; %s", device,
                     errno == EACCES ? "join the group that owns it, usually dialout"
                                     : "check the adapter and its name in /dev/serial/by-id");
}

bool console_open(struct console *console, const char *text, struct wire *wire, struct error *error)
{
    struct link_address *address = &console->address;
    int exclusive = 0;

    if (!console_parse(address, text, error))
        return false;
    console->holder = port_holder_find(address->name);
    if (console->holder.locked)
        return fail_as_held(console, error);

    int fd = serial_line_open(address->name, address->number, &console->saved);

    if (fd < 0)
        return fail_to_open(console, error);
    /* screen holds a port with TIOCEXCL. That doesn't make open() fail for root, so check. */
    if (ioctl(fd, TIOCGEXCL, &exclusive) == 0 && exclusive) {
        tcsetattr(fd, TCSANOW, &console->saved.termios);
        close(fd);
        return fail_as_held(console, error);
    }
    tcflush(fd, TCIFLUSH);
    *wire = (struct wire){address->name, fd, fd, .baud = address->number};
    return true;
}

/* Appends what arrives to `reply`, and returns true once it ends with `wanted`. If that is NULL,
 * reads until the board pauses. */
static bool read_reply(struct wire *wire, struct buffer *reply, int64_t sent, const char *wanted)
{
    int64_t end = sent + ANSWER_MS, deadline = end;
    size_t start = reply->count;
    int byte;

    while ((byte = wire_read(wire, deadline)) >= 0) {
        vec_push(reply, (char)byte);
        if (!wanted)
            deadline = MIN(end, wire_now() + QUIET_MS);
        else if (reply->count - start >= strlen(wanted) &&
                 !memcmp(reply->items + reply->count - strlen(wanted), wanted, strlen(wanted)))
            return true;
    }
    return false;
}

/* Presses Enter only once the echo shows that all arrived, or that the console has no echo. Line
 * editors and the kernel add bytes to the echo, so only the order is checked. */
static bool type_line(struct wire *wire, struct buffer *reply, const char *text, int tries)
{
    while (tries-- > 0 && !wire_interrupted) {
        int64_t deadline = wire_write(wire, text) + ECHO_MS;
        const char *expected = text;
        size_t before = reply->count;
        int byte;

        while (*expected && (byte = wire_read(wire, deadline)) >= 0) {
            vec_push(reply, (char)byte);
            if (byte == *expected) {
                expected++;
                deadline = MAX(deadline, wire_now() + ECHO_MS);
            }
        }
        if (!wire_interrupted && (!*expected || reply->count == before)) {
            wire_write(wire, "\r");
            return true;
        }
        wire_slow_down(wire);
        read_reply(wire, reply, wire_write(wire, CTRL_Q CTRL_U CTRL_U), NULL);
    }
    return false;
}

/* The leading space keeps a line out of bash's history. */
static bool ask_for_shell(struct wire *wire, struct buffer *reply, int tries)
{
    return type_line(wire, reply, " echo @phost$((6*7))", tries) &&
           read_reply(wire, reply, wire_now(), SHELL_ANSWER);
}

bool console_has_shell(struct wire *wire)
{
    struct buffer reply = {0};

    wire_write(wire, CTRL_U);

    bool found = ask_for_shell(wire, &reply, 1);

    vec_deinit(&reply);
    return found;
}

static bool has_packet(const struct buffer *reply)
{
    uint8_t piece[PACKET_WIRE_MAX];
    struct packet_splitter splitter = {.piece = piece, .capacity = sizeof piece};
    const uint8_t *at = (const uint8_t *)reply->items, *end = at + reply->count;
    struct packet packet;

    while (packet_split(&splitter, &at, end))
        if (packet_decode(piece, splitter.size, &packet))
            return true;
    return false;
}

/* At the wrong rate, most bytes come out as NUL or with the top bit set. */
static bool is_garbled(const struct buffer *reply)
{
    struct buffer text = {0};
    size_t bad = 0;

    vec_each(byte, reply)
        if (!*byte || !strchr("?\a\b\t\n\r\033" CTRL_Q CTRL_U, *byte))
            vec_push(&text, *byte ? *byte : '\177');
    for (const char *at = text_clean(buffer_text(&text)); *at; at++)
        bad += *at == '?';
    vec_deinit(&text);
    return bad * 4 > reply->count;
}

static bool contains(const struct buffer *reply, const char *text)
{
    return memmem(reply->items, reply->count, text, strlen(text));
}

static enum console_peer identify_peer(const struct buffer *reply)
{
    if (!reply->count)
        return PEER_SILENT;
    if (has_packet(reply))
        return PEER_AGENT;
    if (contains(reply, LOADER_REFUSAL))
        return PEER_LOADER;
    if (contains(reply, SHELL_ANSWER)) /* A late answer to an earlier probe. */
        return PEER_SHELL;
    if (contains(reply, "assword:") || contains(reply, "sername:") ||
        (contains(reply, "ogin:") && !contains(reply, "ast login:")))
        return PEER_LOGIN;
    return is_garbled(reply) ? PEER_GARBLED : PEER_UNKNOWN;
}

static enum console_peer probe_peer(struct wire *wire, struct buffer *reply, int tries)
{
    enum console_peer peer = PEER_SILENT;

    while (tries-- > 0 && peer <= PEER_UNKNOWN && !wire_interrupted) {
        reply->count = 0;
        read_reply(wire, reply, wire_write(wire, CTRL_Q CTRL_U "\r"), NULL);
        if (identify_peer(reply) == PEER_UNKNOWN &&
            ask_for_shell(wire, reply, TYPING_TRIES / PROBE_TRIES))
            return PEER_SHELL;
        peer = MAX(peer, identify_peer(reply));
    }
    return peer;
}

static const char *last_line(struct buffer *reply)
{
    while (reply->count && strchr(" \r\n", *vec_last(reply)))
        reply->count--;

    const char *text = buffer_text(reply), *end = memrchr(text, '\n', reply->count);

    return end ? end + 1 : text;
}

static bool explain(const struct wire *wire, enum console_peer peer, struct buffer *reply,
                    struct error *error)
{
    switch (peer) {
    case PEER_SILENT:
        return error_set(error,
                         "%s: no answer at %u baud; check the board's power, the cable and "
                         "the baud rate",
                         wire->name, wire->baud);
    case PEER_GARBLED:
        return error_set(error,
                         "%s: only garbage arrives at %u baud, so the baud rate is probably "
                         "wrong; give the console's, as in --console %s,%u",
                         wire->name, wire->baud, wire->name, wire->baud == 115200 ? 57600 : 115200);
    case PEER_LOGIN:
        return error_set(error,
                         "%s: the console shows a login prompt; log in with a terminal "
                         "program, close that, and try again",
                         wire->name);
    case PEER_AGENT:
        return error_set(error,
                         "%s: an agent is already sending there; take its recording with "
                         "'phost receive serial:%s,%u'",
                         wire->name, wire->name, wire->baud);
    default:
        return error_set(error,
                         "%s: no shell answers, only '%.80s'; end the program or boot "
                         "loader that has the console, or lighten the board's load",
                         wire->name, last_line(reply));
    }
}

/* Types the loader's command, and then presses Enter until the loader refuses an empty line, which
 * shows that it runs. That also synthesizes for a lost first Enter. The first round gives up soon,
 * in case the command was damaged; the second waits longer, in case the board is busy. */
static bool type_loader(struct wire *wire, struct buffer *reply, struct error *error)
{
    char *line = memory_printf(" %s", loader_command);
    bool running = false, typed = true;

    for (int round = 0; round < 2 && !running; round++) {
        read_reply(wire, reply, wire_now(), NULL);
        typed = type_line(wire, reply, line, TYPING_TRIES);
        if (!typed)
            break;
        for (int i = 0; i < (round ? SLOW_PROBE_TRIES : PROBE_TRIES) && !running; i++)
            running = read_reply(wire, reply, wire_write(wire, "\r"), LOADER_REFUSAL);
        if (!running)
            wire_write(wire, CTRL_C);
    }
    free(line);
    if (typed && !running)
        return error_set(error,
                         "%s: the shell did not start 'sh' within %d seconds; check that the board "
                         "has it, and lighten its load",
                         wire->name, SLOW_PROBE_TRIES * ANSWER_MS / 1000);
    return running || error_set(error,
                                "%s: the shell gets no command undamaged; check the "
                                "wiring, or try a lower baud rate",
                                wire->name);
}

bool console_start_loader(const struct console *console, struct wire *wire, struct error *error)
{
    struct buffer reply = {0};
    /* Another process with the port open matters only if it reads. Then it steals bytes, and the
     * first probe fails or has to slow down. */
    enum console_peer peer = probe_peer(wire, &reply, console->holder.pid ? 1 : PROBE_TRIES);
    bool ok;

    if (console->holder.pid && (peer <= PEER_UNKNOWN || wire->pace))
        ok = fail_as_held(console, error);
    else if (peer == PEER_SHELL)
        ok = type_loader(wire, &reply, error);
    else
        ok = peer == PEER_LOADER || explain(wire, peer, &reply, error);
    if (!ok)
        wire_check(wire, error);
    else if (console->holder.pid)
        notice("%s: %s (process %d) has the port open too; if it reads, the recording will stall",
               wire->name, console->holder.name, console->holder.pid);
    vec_deinit(&reply);
    return ok;
}

void console_cancel_line(struct wire *wire)
{
    struct buffer reply = {0};

    /* The prompt may have come already, so this waits only for a pause. */
    read_reply(wire, &reply, wire_now() + QUIET_MS - ANSWER_MS, NULL);
    read_reply(wire, &reply, wire_write(wire, CTRL_C), NULL);
    vec_deinit(&reply);
}

void console_close(const struct console *console, struct wire *wire)
{
    wire_interrupted = 0;
    wire_write(wire, CTRL_U);
    serial_line_restore(wire->in_fd, &console->saved);
    close(wire->in_fd);
}
