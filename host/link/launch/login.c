#include "host/link/launch/login.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/link/launch/prompt.h"
#include "host/link/launch/typing.h"

#define PASSWORD_VARIABLE "PHOST_PASSWORD"

enum {
    PASSWORD_SIZE = 1024,
    NAME_TRIES = 3,
    TYPING_TRIES = 8,
    /* A slow board takes seconds over a password's hash, and any board over a wrong password. */
    VERDICT_MS = 30000,
    REPLY_MAX = 65536,
};

void login_init(struct login *login, const char *user)
{
    char *given = getenv(PASSWORD_VARIABLE);

    *login = (struct login){.user = user, .password = given ? memory_strdup(given) : NULL};
    if (given)
        explicit_bzero(given, strlen(given)); /* /proc/PID/environ shows the original. */
    unsetenv(PASSWORD_VARIABLE);
}

void login_deinit(struct login *login)
{
    if (login->password)
        explicit_bzero(login->password, strlen(login->password));
    free(login->password);
    login->password = NULL;
}

/* Not by getpass(), which turns Ctrl-C off and reads standard input if there is no terminal. */
static bool ask_user(struct login *login, const struct wire *wire, struct error *error)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    struct termios saved, modes;

    if (terminal < 0 || tcgetattr(terminal, &saved) != 0) {
        if (terminal >= 0)
            close(terminal);
        error_set(error,
                  "%s: the board wants a password, and there is no terminal to ask on; "
                  "put it in " PASSWORD_VARIABLE,
                  wire->name);
        return false;
    }
    modes = saved;
    modes.c_lflag = (modes.c_lflag & ~(tcflag_t)ECHO) | ICANON | ECHONL;
    tcsetattr(terminal, TCSAFLUSH, &modes);
    dprintf(terminal, "Password of %s on %s: ", login->user, wire->name);
    login->password = memory_alloc(1, PASSWORD_SIZE);

    ssize_t size = read(terminal, login->password, PASSWORD_SIZE - 1);

    login->password[strcspn(login->password, "\n")] = '\0';
    if (size <= 0)
        dprintf(terminal, "\n");
    tcsetattr(terminal, TCSANOW, &saved);
    close(terminal);
    return size > 0 || error_set(error, "%s: no password was given", wire->name);
}

static bool type_password(struct login *login, struct wire *wire, struct error *error)
{
    if (!login->password && !ask_user(login, wire, error))
        return false;
    if (strpbrk(login->password, "\r\n"))
        return error_set(error, PASSWORD_VARIABLE " holds a line break, which can't be typed");
    login->typed_password = true;
    wire_write(wire, login->password);
    wire_write(wire, "\r");
    return true;
}

/* Reads until the board waits for something. A prompt for a name may be the answer to an earlier
 * Enter, and an odd one may be half a line, so both count only after a longer silence. */
static enum prompt await_prompt(struct wire *wire, struct buffer *reply)
{
    int64_t deadline = wire_now() + VERDICT_MS;
    enum prompt prompt = PROMPT_NONE;

    reply->count = 0;
    while (!wire_interrupted && !wire->closed && wire_now() < deadline &&
           reply->count < REPLY_MAX) {
        size_t before = reply->count;

        typing_read_reply(wire, reply, wire_now(), NULL);
        prompt = prompt_at_end(reply);
        if (prompt == PROMPT_SHELL || prompt == PROMPT_PASSWORD ||
            (prompt != PROMPT_NONE && reply->count == before))
            break;
    }
    return prompt;
}

static bool fail_as_refused(const struct login *login, const struct wire *wire, struct error *error)
{
    return error_set(error, "%s: the board refused the login as %s; check the name%s", wire->name,
                     login->user, login->typed_password ? " and the password" : "");
}

/* A password prompt may come first: from a console that asks for no name, or for a name that
 * someone else typed. In that case the password fails, and the prompt for a name follows. */
bool login_enter(struct login *login, struct wire *wire, struct buffer *reply, struct error *error)
{
    enum prompt prompt = prompt_at_end(reply);
    bool password_is_due = true;
    int names = 0;

    if (prompt < PROMPT_NAME) {
        wire_write(wire, CTRL_U "\r");
        prompt = await_prompt(wire, reply);
    }
    while (prompt >= PROMPT_NAME && wire_check(wire, error)) {
        if (prompt == PROMPT_PASSWORD) {
            if (!password_is_due)
                return fail_as_refused(login, wire, error);
            if (!type_password(login, wire, error))
                return false;
        } else {
            if (names == NAME_TRIES || (names && !password_is_due))
                return fail_as_refused(login, wire, error);
            typing_enter_line(wire, reply, login->user, TYPING_TRIES);
            names++;
        }
        password_is_due = prompt == PROMPT_NAME;
        prompt = await_prompt(wire, reply);
    }
    login->is_logged_in = names || login->typed_password;
    if (wire->closed && login->is_logged_in)
        return fail_as_refused(login, wire, error);
    return wire_check(wire, error);
}
