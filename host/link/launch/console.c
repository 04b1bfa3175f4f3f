#include "host/link/launch/console.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/launch/loader.h"
#include "shared/frame.h"
#include "shared/serial_line.h"

#define CTRL_C "\003"
#define CTRL_Q "\021"
#define CTRL_U "\025"

#define SHELL_ANSWER "@phost42"

enum {
    GREETINGS = 4,
    PATIENT_GREETINGS = 15,
    TYPING_TRIES = 16,
    ANSWER_MS = 2000,
    ECHO_MS = 1000,
    QUIET_MS = 150,
};

/* Who is at the other end. */
enum listener { NOBODY, GARBLE, STRANGER, LOGIN, AGENT, LOADER, SHELL };

bool console_parse(struct link_address *address, const char *text, struct error *error)
{
    char *link = memory_printf("serial:%s", text);
    const char *problem = link_address_parse(address, link);

    free(link);
    address->text = text;
    if (problem)
        return error_set(error, "--console %s: %s", text,
                         *address->place ? problem : "write it as DEVICE[,BAUD]");
    return true;
}

static bool fail_as_held(const struct console *console, struct error *error)
{
    const char *device = console->address.place;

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
    const char *device = console->address.place;

    if (errno == EBUSY)
        return fail_as_held(console, error);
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
    console->holder = holder_find(address->place);
    if (console->holder.locked)
        return fail_as_held(console, error);

    int fd = serial_line_open(address->place, address->number, &console->saved);

    if (fd < 0)
        return fail_to_open(console, error);
    /* That is how screen holds a port, and it doesn't keep root out. */
    if (ioctl(fd, TIOCGEXCL, &exclusive) == 0 && exclusive) {
        tcsetattr(fd, TCSANOW, &console->saved);
        close(fd);
        return fail_as_held(console, error);
    }
    tcflush(fd, TCIFLUSH);
    *wire = (struct wire){address->place, fd, fd, .baud = address->number};
    return true;
}

/* Adds to `heard` until it has `wanted`; without that, until the board pauses. */
static bool hear(struct wire *wire, struct buffer *heard, int64_t sent, const char *wanted)
{
    int64_t end = sent + ANSWER_MS, deadline = end;
    size_t start = heard->count;
    int byte;

    while ((byte = wire_read(wire, deadline)) >= 0) {
        vec_push(heard, (char)byte);
        if (!wanted)
            deadline = MIN(end, wire_now() + QUIET_MS);
        else if (heard->count - start >= strlen(wanted) &&
                 !memcmp(heard->items + heard->count - strlen(wanted), wanted, strlen(wanted)))
            return true;
    }
    return false;
}

/* Presses Enter only once the echo shows that all arrived, or that the console has no echo. Line
 * editors and the kernel add bytes to the echo, so only the order is checked. */
static bool type_line(struct wire *wire, struct buffer *heard, const char *text, int tries)
{
    while (tries-- > 0 && !wire_interrupted) {
        int64_t deadline = wire_write(wire, text) + ECHO_MS;
        const char *expected = text;
        size_t before = heard->count;
        int byte;

        while (*expected && (byte = wire_read(wire, deadline)) >= 0) {
            vec_push(heard, (char)byte);
            if (byte == *expected) {
                expected++;
                deadline = MAX(deadline, wire_now() + ECHO_MS);
            }
        }
        if (!wire_interrupted && (!*expected || heard->count == before)) {
            wire_write(wire, "\r");
            return true;
        }
        wire_slow_down(wire);
        hear(wire, heard, wire_write(wire, CTRL_Q CTRL_U CTRL_U), NULL);
    }
    return false;
}

/* The leading space keeps a line out of bash's history. */
static bool ask_for_shell(struct wire *wire, struct buffer *heard, int tries)
{
    return type_line(wire, heard, " echo @phost$((6*7))", tries) &&
           hear(wire, heard, wire_now(), SHELL_ANSWER);
}

bool console_has_shell(struct wire *wire)
{
    struct buffer heard = {0};

    wire_write(wire, CTRL_U);

    bool found = ask_for_shell(wire, &heard, 1);

    vec_deinit(&heard);
    return found;
}

static bool has_frame(const struct buffer *heard)
{
    uint8_t piece[FRAME_WIRE_MAX];
    struct frame_splitter splitter = {.piece = piece, .capacity = sizeof piece};
    const uint8_t *at = (const uint8_t *)heard->items, *end = at + heard->count;
    struct link_frame frame;

    while (frame_split(&splitter, &at, end))
        if (frame_decode(piece, splitter.size, &frame))
            return true;
    return false;
}

/* At the wrong rate, most bytes come out as NUL or with the top bit set. */
static bool is_garbled(const struct buffer *heard)
{
    struct buffer text = {0};
    size_t bad = 0;

    vec_each(byte, heard)
        if (!*byte || !strchr("?\a\b\t\n\r\033" CTRL_Q CTRL_U, *byte))
            vec_push(&text, *byte ? *byte : '\177');
    for (const char *at = text_clean(buffer_text(&text)); *at; at++)
        bad += *at == '?';
    vec_deinit(&text);
    return bad * 4 > heard->count;
}

static bool mentions(const struct buffer *heard, const char *text)
{
    return memmem(heard->items, heard->count, text, strlen(text));
}

static enum listener identify(const struct buffer *heard)
{
    if (!heard->count)
        return NOBODY;
    if (has_frame(heard))
        return AGENT;
    if (mentions(heard, LOADER_REFUSAL))
        return LOADER;
    if (mentions(heard, SHELL_ANSWER)) /* A busy shell's, to an earlier greeting. */
        return SHELL;
    if (mentions(heard, "assword:") || mentions(heard, "sername:") ||
        (mentions(heard, "ogin:") && !mentions(heard, "ast login:")))
        return LOGIN;
    return is_garbled(heard) ? GARBLE : STRANGER;
}

static enum listener greet(struct wire *wire, struct buffer *heard, int tries)
{
    enum listener listener = NOBODY;

    while (tries-- > 0 && listener <= STRANGER && !wire_interrupted) {
        heard->count = 0;
        hear(wire, heard, wire_write(wire, CTRL_Q CTRL_U "\r"), NULL);
        if (identify(heard) == STRANGER && ask_for_shell(wire, heard, TYPING_TRIES / GREETINGS))
            return SHELL;
        listener = MAX(listener, identify(heard));
    }
    return listener;
}

static const char *last_line(struct buffer *heard)
{
    while (heard->count && strchr(" \r\n", *vec_last(heard)))
        heard->count--;

    const char *text = buffer_text(heard), *end = memrchr(text, '\n', heard->count);

    return end ? end + 1 : text;
}

static bool explain(const struct wire *wire, enum listener listener, struct buffer *heard,
                    struct error *error)
{
    switch (listener) {
    case NOBODY:
        return error_set(error,
                         "%s: no answer at %u baud; check the board's power, the cable and "
                         "the baud rate",
                         wire->name, wire->baud);
    case GARBLE:
        return error_set(error,
                         "%s: only garbage arrives at %u baud, so the baud rate is probably "
                         "wrong; give the console's, as in --console %s,%u",
                         wire->name, wire->baud, wire->name, wire->baud == 115200 ? 57600 : 115200);
    case LOGIN:
        return error_set(error,
                         "%s: the console shows a login prompt; log in with a terminal "
                         "program, close that, and try again",
                         wire->name);
    case AGENT:
        return error_set(error,
                         "%s: an agent is already sending there; take its recording with "
                         "'phost receive serial:%s,%u'",
                         wire->name, wire->name, wire->baud);
    default:
        return error_set(error,
                         "%s: no shell answers, only '%.80s'; end the program or boot "
                         "loader that has the console, or lighten the board's load",
                         wire->name, last_line(heard));
    }
}

/* Each Enter gets a refusal from a loader that runs, and starts one whose own Enter was lost.
 * The first round soon gives up on a damaged command, and the second waits for a loaded board. */
static bool type_loader(struct wire *wire, struct buffer *heard, struct error *error)
{
    char *line = memory_printf(" %s", loader_command);
    bool running = false, typed = true;

    for (int round = 0; round < 2 && !running; round++) {
        hear(wire, heard, wire_now(), NULL);
        typed = type_line(wire, heard, line, TYPING_TRIES);
        if (!typed)
            break;
        for (int i = 0; i < (round ? PATIENT_GREETINGS : GREETINGS) && !running; i++)
            running = hear(wire, heard, wire_write(wire, "\r"), LOADER_REFUSAL);
        if (!running)
            wire_write(wire, CTRL_C);
    }
    free(line);
    if (typed && !running)
        return error_set(error,
                         "%s: the shell did not start 'sh' within %d seconds; check that the board "
                         "has it, and lighten its load",
                         wire->name, PATIENT_GREETINGS * ANSWER_MS / 1000);
    return running || error_set(error,
                                "%s: the shell gets no command undamaged; check the "
                                "wiring, or try a lower baud rate",
                                wire->name);
}

bool console_start_loader(const struct console *console, struct wire *wire, struct error *error)
{
    struct buffer heard = {0};
    /* Having the port open does no harm, but reading from it does, and that soon shows. */
    enum listener listener = greet(wire, &heard, console->holder.pid ? 1 : GREETINGS);
    bool ok;

    if (console->holder.pid && (listener <= STRANGER || wire->pace))
        ok = fail_as_held(console, error);
    else if (listener == SHELL)
        ok = type_loader(wire, &heard, error);
    else
        ok = listener == LOADER || explain(wire, listener, &heard, error);
    if (!ok)
        wire_check(wire, error);
    else if (console->holder.pid)
        notice("%s: %s (process %d) has the port open too; if it reads, the recording will stall",
               wire->name, console->holder.name, console->holder.pid);
    vec_deinit(&heard);
    return ok;
}

void console_cancel_line(struct wire *wire)
{
    struct buffer heard = {0};

    /* The prompt may have come already, so this waits only for a pause. */
    hear(wire, &heard, wire_now() + QUIET_MS - ANSWER_MS, NULL);
    hear(wire, &heard, wire_write(wire, CTRL_C), NULL);
    vec_deinit(&heard);
}

void console_close(const struct console *console, struct wire *wire)
{
    wire_interrupted = 0;
    wire_write(wire, CTRL_U);
    serial_line_restore(wire->in_fd, &console->saved);
    close(wire->in_fd);
}
