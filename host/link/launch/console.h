/* A board's console, on a serial port or behind a server or a command: opens it, finds out what is
 * running on it, logs in, and starts the loader. */
#pragma once

#include "host/link/launch/bridge.h"
#include "host/link/launch/login.h"
#include "host/link/launch/serial_port.h"
#include "host/link/launch/wire.h"

struct console {
    /* Set by the caller, in a zeroed console. */
    struct console_address address;
    struct login login;
    uint64_t resume_seconds; /* For how long a cut connection is tried again. */

    struct serial_port port; /* For CONSOLE_DEVICE, */
    struct bridge *bridge;   /* and for the others. */
    bool found_shell;
};

/* Fills in the wire, which then refers to the console. */
bool console_open(struct console *console, struct wire *wire, struct error *error);
/* Makes sure that a shell listens, and has it start the loader. */
bool console_start_loader(struct console *console, struct wire *wire, struct error *error);
bool console_has_shell(struct wire *wire);
/* Sends Ctrl-C to discard stray bytes that the shell has already read, which Ctrl-U can't erase. */
void console_cancel_line(struct wire *wire);
/* Erases whatever is left on the shell's input line, and logs out if we logged in. `cause` is NULL,
 * or a failure that is replaced if the connection knows better. */
void console_close(struct console *console, struct wire *wire, struct error *cause);
