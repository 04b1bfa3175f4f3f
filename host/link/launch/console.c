#include "host/link/launch/console.h"

#include <sys/param.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/console_text.h"
#include "host/link/launch/loader.h"
#include "host/link/launch/prompt.h"
#include "host/link/launch/typing.h"

#define SHELL_ANSWER "@phost42"

enum {
    PROBE_TRIES = 4,
    SLOW_PROBE_TRIES = 15,
    TYPING_TRIES = 16,
    LOGOUT_MS = 10000,
    /* For the waits, where the other end keeps its rate to itself. */
    ASSUMED_BAUD = 115200,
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

bool console_open(struct console *console, struct wire *wire, struct error *error)
{
    const struct console_address *address = &console->address;

    if (address->kind == CONSOLE_DEVICE) {
        if (!serial_port_open(&console->port, address, error))
            return false;
        *wire =
            (struct wire){address->name, console->port.fd, console->port.fd, .baud = address->baud};
        return true;
    }
    console->bridge = bridge_create(address, error);
    if (!console->bridge)
        return false;
    *wire = (struct wire){address->text, bridge_fd(console->bridge), bridge_fd(console->bridge),
                          .baud = bridge_baud(console->bridge) ?: ASSUMED_BAUD};
    return true;
}

/* The leading space keeps a line out of bash's history. */
static bool ask_for_shell(struct wire *wire, struct buffer *reply, int tries)
{
    return typing_enter_line(wire, reply, " echo @phost$((6*7))", tries) &&
           typing_read_reply(wire, reply, wire_now(), SHELL_ANSWER);
}

bool console_has_shell(struct wire *wire)
{
    struct buffer reply = {0};

    wire_write(wire, CTRL_U);

    bool found = ask_for_shell(wire, &reply, 1);

    vec_deinit(&reply);
    return found;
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

/* Other text may follow the prompt, unless that ends in a shell's. */
static bool asks_for_login(const struct buffer *reply)
{
    enum prompt prompt = prompt_at_end(reply);

    if (prompt >= PROMPT_SHELL)
        return prompt != PROMPT_SHELL;
    return contains(reply, "assword:") || contains(reply, "sername:") ||
           (contains(reply, "ogin:") && !contains(reply, "ast login:"));
}

static enum console_peer identify_peer(const struct buffer *reply)
{
    if (!reply->count)
        return PEER_SILENT;
    if (console_text_has_packet(reply->items, reply->count))
        return PEER_AGENT;
    if (contains(reply, LOADER_REFUSAL))
        return PEER_LOADER;
    if (contains(reply, SHELL_ANSWER)) /* A late answer to an earlier probe. */
        return PEER_SHELL;
    if (asks_for_login(reply))
        return PEER_LOGIN;
    return is_garbled(reply) ? PEER_GARBLED : PEER_UNKNOWN;
}

/* The kernel echoes the Enter at once, but the prompt comes only when its program gets to run. A
 * shell's prompt may be empty, so this doesn't insist on one. */
static void press_enter(struct wire *wire, struct buffer *reply)
{
    int64_t sent = wire_write(wire, CTRL_Q CTRL_U "\r");
    size_t before;

    reply->count = 0;
    do {
        before = reply->count;
        typing_read_reply(wire, reply, sent, NULL);
    } while (reply->count > before && identify_peer(reply) == PEER_UNKNOWN &&
             prompt_at_end(reply) == PROMPT_NONE);
}

static enum console_peer probe_peer(struct wire *wire, struct buffer *reply, int tries)
{
    enum console_peer peer = PEER_SILENT;
    bool has_asked = false;

    while (tries-- > 0 && peer <= PEER_UNKNOWN && !wire_interrupted) {
        press_enter(wire, reply);
        if (identify_peer(reply) == PEER_UNKNOWN) {
            has_asked = true;
            if (ask_for_shell(wire, reply, TYPING_TRIES / PROBE_TRIES))
                return PEER_SHELL;
        }
        peer = MAX(peer, identify_peer(reply));
    }
    /* A login program has taken our line for a name, so its prompt mustn't get the password. */
    if (has_asked && peer == PEER_LOGIN)
        reply->count = 0;
    return peer;
}

static bool explain_bad_line(const struct console *console, const struct wire *wire,
                             enum console_peer peer, struct error *error)
{
    enum console_kind kind = console->address.kind;

    if (kind != CONSOLE_DEVICE && kind != CONSOLE_RFC2217)
        return error_set(error,
                         "%s: %s; check the board's power, and the cable and the baud rate at the "
                         "other end",
                         wire->name, peer == PEER_SILENT ? "no answer" : "only garbage arrives");
    if (peer == PEER_SILENT)
        return error_set(error,
                         "%s: no answer at %u baud; check the board's power, the cable and "
                         "the baud rate",
                         wire->name, wire->baud);
    return error_set(error,
                     "%s: only garbage arrives at %u baud, so the baud rate is probably "
                     "wrong; give the console's, as in --console %.*s,%u",
                     wire->name, wire->baud, (int)strcspn(wire->name, ","), wire->name,
                     wire->baud == 115200 ? 57600 : 115200);
}

static bool explain(const struct console *console, const struct wire *wire, enum console_peer peer,
                    struct buffer *reply, struct error *error)
{
    switch (peer) {
    case PEER_SILENT:
    case PEER_GARBLED:
        return explain_bad_line(console, wire, peer, error);
    case PEER_LOGIN:
        if (console->login.user)
            return error_set(error, "%s: the login prompt is back; check that %s gets a shell",
                             wire->name, console->login.user);
        return error_set(error, "%s: the console shows a login prompt; add --login USER",
                         wire->name);
    case PEER_AGENT:
        if (console->bridge)
            return error_set(error,
                             "%s: an agent is already sending there; it returns the shell after "
                             "its --link-timeout",
                             wire->name);
        return error_set(error,
                         "%s: an agent is already sending there; take its recording with "
                         "'phost receive serial:%s,%u'",
                         wire->name, wire->name, wire->baud);
    default:
        /* The board may have echoed the password. */
        if (console->login.typed_password)
            return error_set(error, "%s: no shell answers after the login; check that %s has one",
                             wire->name, console->login.user);
        return error_set(error,
                         "%s: no shell answers, only '%.80s'; end the program or boot "
                         "loader that has the console, or lighten the board's load",
                         wire->name, prompt_last_line(reply));
    }
}

/* Types the loader's command, and then presses Enter until the loader refuses an empty line, which
 * shows that it runs. That also makes up for a lost first Enter. The first round gives up soon,
 * in case the command was damaged; the second waits longer, in case the board is busy. */
static bool type_loader(struct wire *wire, struct buffer *reply, struct error *error)
{
    char *line = memory_printf(" %s", loader_command);
    bool running = false, typed = true;

    for (int round = 0; round < 2 && !running; round++) {
        typing_read_reply(wire, reply, wire_now(), NULL);
        typed = typing_enter_line(wire, reply, line, TYPING_TRIES);
        if (!typed)
            break;
        for (int i = 0; i < (round ? SLOW_PROBE_TRIES : PROBE_TRIES) && !running; i++)
            running = typing_read_reply(wire, reply, wire_write(wire, "\r"), LOADER_REFUSAL);
        if (!running)
            wire_write(wire, CTRL_C);
    }
    free(line);
    if (typed && !running)
        return error_set(error,
                         "%s: the shell did not start 'sh' within %d seconds; check that the board "
                         "has it, and lighten its load",
                         wire->name, SLOW_PROBE_TRIES * TYPING_ANSWER_MS / 1000);
    return running || error_set(error,
                                "%s: the shell gets no command undamaged; check the "
                                "wiring, or try a lower baud rate",
                                wire->name);
}

/* A server or a command may greet us with a prompt, and an Enter would be a failed login. */
static enum console_peer find_peer(const struct console *console, struct wire *wire,
                                   struct buffer *reply)
{
    if (console->bridge)
        typing_read_rest(wire, reply);
    if (prompt_at_end(reply) >= PROMPT_NAME)
        return PEER_LOGIN;
    /* Another process with the port open matters only if it reads. Then it steals bytes, and the
     * first probe fails or has to slow down. */
    return probe_peer(wire, reply, console->port.holder.pid ? 1 : PROBE_TRIES);
}

static bool find_shell(struct console *console, struct wire *wire, struct buffer *reply,
                       struct error *error)
{
    enum console_peer peer = find_peer(console, wire, reply);

    if (console->port.holder.pid && (peer <= PEER_UNKNOWN || wire->pace))
        return serial_port_fail_as_held(&console->port, error);
    if (peer == PEER_LOGIN && console->login.user) {
        if (!login_enter(&console->login, wire, reply, error))
            return false;
        peer = probe_peer(wire, reply, PROBE_TRIES);
    }
    console->found_shell = peer >= PEER_LOADER;
    if (!console->found_shell)
        explain(console, wire, peer, reply, error);
    else if (peer == PEER_LOADER || type_loader(wire, reply, error))
        return true;
    wire_check(wire, error);
    return false;
}

bool console_start_loader(struct console *console, struct wire *wire, struct error *error)
{
    const struct port_holder *holder = &console->port.holder;
    struct buffer reply = {0};
    bool ok = find_shell(console, wire, &reply, error);

    if (ok && console->bridge)
        bridge_resume_within(console->bridge, console->resume_seconds);
    if (ok && holder->pid)
        notice("%s: %s (process %d) has the port open too; if it reads, the recording will stall",
               wire->name, holder->name, holder->pid);
    vec_deinit(&reply);
    return ok;
}

void console_cancel_line(struct wire *wire)
{
    struct buffer reply = {0};

    typing_read_rest(wire, &reply);
    typing_read_reply(wire, &reply, wire_write(wire, CTRL_C), NULL);
    vec_deinit(&reply);
}

static void close_bridge(struct console *console, const struct wire *wire, struct error *cause)
{
    struct bridge_report report;

    bridge_destroy(console->bridge, &report);
    if (report.resumes)
        notice("%s: the connection was cut and resumed %u time%s", wire->name, report.resumes,
               report.resumes > 1 ? "s" : "");
    if (wire->closed && console->found_shell && !cause)
        notice("%s: %s", wire->name, report.cause.text);
    else if (cause && wire->closed && console->found_shell)
        error_set(cause, "%s: %s", wire->name, report.cause.text);
    else if (cause && wire->closed && !console->login.typed_password)
        error_set(cause, "%s: %s%s%s", wire->name, report.cause.text, *report.last_line ? ": " : "",
                  report.last_line);
    else if (cause && report.began_as_telnet && !console->found_shell)
        notice("%s: the server speaks Telnet, so try telnet: in place of tcp:", wire->name);
}

/* False if the shell may still be there. This waits for the login prompt, since what the next user
 * typed while the shell is still leaving would become a part of their name. */
static bool log_out(struct wire *wire, struct buffer *reply)
{
    for (int tries = 1; !ask_for_shell(wire, reply, 1); tries++) {
        if (prompt_at_end(reply) >= PROMPT_NAME)
            return true;
        if (tries == PROBE_TRIES)
            return false;
        wire_write(wire, CTRL_U);
    }
    typing_read_rest(wire, reply);
    if (!typing_enter_line(wire, reply, " exit", TYPING_TRIES / PROBE_TRIES))
        return false;
    reply->count = 0;
    for (int64_t deadline = wire_now() + LOGOUT_MS; !wire->closed && !wire_interrupted &&
                                                    wire_now() < deadline &&
                                                    prompt_at_end(reply) < PROMPT_NAME;)
        typing_read_rest(wire, reply);
    return prompt_at_end(reply) != PROMPT_SHELL;
}

void console_close(struct console *console, struct wire *wire, struct error *cause)
{
    struct buffer reply = {0};
    struct wire before = *wire;

    wire_interrupted = 0;
    if (console->bridge)
        bridge_resume_within(console->bridge, 0);
    wire_write(wire, CTRL_U);
    if (console->login.is_logged_in && console->found_shell && !log_out(wire, &reply) &&
        !wire->closed)
        notice("%s: could not log out, so %s may still be logged in; type 'exit' on that console",
               wire->name, console->login.user);
    if (console->bridge) {
        /* What is typed needs a moment to leave. */
        typing_read_rest(wire, &reply);
        close_bridge(console, &before, cause);
    } else {
        serial_port_close(&console->port);
    }
    vec_deinit(&reply);
}
